package runner

import (
	"cmp"
	"errors"

	"github.com/gosz/gosz/gpu"
)

// A Side is a second stream, for tasks that cannot fill a device and need not hold up the others. The tasks must
// also work in the order of their list, since a profile runs them so.
type Side struct {
	device *gpu.Device
	stream gpu.Stream
	mark   *gpu.Event // a wait for it is unmoved by a later record
}

// NewSide returns a side that lasts as long as the workspace.
func (a *Arena) NewSide() *Side {
	side := &Side{device: a.Device}
	var err error
	if side.mark, err = a.Device.NewEvent(); err == nil {
		if side.stream, err = a.Device.NewStream(); err != nil {
			err = errors.Join(err, side.mark.Close())
		}
	}
	if a.Fail(err); err == nil {
		a.Hold(side)
	}
	return side
}

// Run returns the task that queues some tasks on the side, after all that either stream has so far. [Side.Join] must
// follow in the same call.
func (side *Side) Run(tasks Tasks) Task {
	return func(c Call, s gpu.Stream) error {
		if side.device.IsProfiling(s) {
			return tasks.Run(c, s)
		}
		if err := side.order(s, side.stream); err != nil {
			return err
		}
		return tasks.Run(c, side.stream)
	}
}

// Join is the task that makes later ones wait for the side.
func (side *Side) Join(_ Call, s gpu.Stream) error { return side.order(side.stream, s) }

func (side *Side) order(first, second gpu.Stream) error {
	return cmp.Or(side.mark.Record(first), side.mark.Hold(second))
}

// Workspace is nothing.
func (*Side) Workspace() int { return 0 }

// Close releases the stream.
func (side *Side) Close() error {
	return errors.Join(side.mark.Close(), side.device.DestroyStream(side.stream))
}

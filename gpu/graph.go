package gpu

import "errors"

// A Graph is work that was captured from a stream, and can be queued again and again in one call.
type Graph struct {
	device *Device
	handle uintptr
}

// Capture returns the work that f queues on s, without running it. s must not be the default stream, and f must not
// wait for it.
func (d *Device) Capture(s Stream, f func() error) (*Graph, error) {
	if err := d.enter(func() error { return d.driver.beginCapture(s) }); err != nil {
		return nil, err
	}
	errQueue := f()
	g := &Graph{device: d}
	err := d.enter(func() (err error) {
		g.handle, err = d.driver.endCapture(s)
		return err
	})
	if err != nil {
		return nil, errors.Join(errQueue, err)
	}
	if errQueue != nil {
		return nil, errors.Join(errQueue, g.Close())
	}
	return g, nil
}

// IsCapturing reports whether work queued on s goes into a graph, whoever began the capture.
func (d *Device) IsCapturing(s Stream) (capturing bool, err error) {
	err = d.enter(func() error {
		capturing, err = d.driver.isCapturing(s)
		return err
	})
	return capturing, err
}

// Launch queues the graph's work on s.
func (g *Graph) Launch(s Stream) error {
	return g.device.enter(func() error { return g.device.driver.launchGraph(g.handle, s) })
}

// Close releases the graph.
func (g *Graph) Close() error {
	return g.device.enter(func() error { return g.device.driver.destroyGraph(g.handle) })
}

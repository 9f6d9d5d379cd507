// Package stencil runs a stencil on a three-dimensional grid that is too large for the GPU, after Shen and others
// (2023).
//
// The grid stays compressed in pinned host memory, cut into slabs along its slowest axis. On each visit a slab is
// uploaded, decoded, advanced by several steps, encoded and downloaded. Each step hands its last planes on to the next
// slab, so nothing is computed twice. Three slabs are in flight: they share one working buffer in turn, so one's
// transfers overlap another's kernels.
package stencil

import (
	"errors"
	"fmt"

	"github.com/gosz/gosz"
	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/gpu"
	"github.com/gosz/gosz/internal/frame"
)

// A Config describes a grid and how to hold it.
type Config struct {
	Type   codec.Type
	Shape  codec.Shape // z, y and x; a plane is one index along z
	Radius int         // the most planes that a step reaches in either direction
	Block  int         // the steps of one visit

	Codec string  // as gosz.WithCodec takes it; empty to hold the grid as it is
	Bound float64 // absolute, for each time that a slab is stored

	DeviceMemory int // the most bytes to hold on the GPU
}

// A Kernel queues one step on s: it sets every value of `count` planes from `first` on. dst and src both point to plane
// `first`, of the new values and of the old. It may read the old planes within the radius that lie inside the grid.
type Kernel func(dst, src gpu.Ptr, first, count int, s gpu.Stream) error

// A Grid is a compressed grid and the buffers that advance it. One goroutine at a time may use it.
type Grid struct {
	Config
	device *gpu.Device
	plane  int // in bytes
	height int // of a slab, in planes

	// Each slab is two pieces: its head, which the slab before it needs, and the rest.
	pieces []piece
	plans  map[int]*frame.Plan // by the planes of a piece

	memory  gpu.Buffer
	windows [2]gpu.Buffer // two time levels of the slab being advanced
	carried gpu.Buffer    // the last planes of each level, for the next slab
	lanes   []lane
	stores  int
	broken  error
}

type piece struct {
	first, count int
	host         gpu.Pinned
	size         int
}

// A lane takes a slab's frames in and out.
type lane struct {
	stream gpu.Stream
	frames gpu.Buffer
}

const lanes = 3

// New makes a grid. It calls fill for a run of planes at a time, in order, to set their first values.
func New(device *gpu.Device, c Config, fill func(planes codec.Array, first int) error) (*Grid, error) {
	if err := errors.Join(c.Type.Check(), c.Shape.Check()); err != nil {
		return nil, err
	}
	if len(c.Shape) != 3 || c.Shape.Len() == 0 || min(c.Radius, c.Block) < 1 || max(c.Radius, c.Block) > 1<<16 {
		return nil, fmt.Errorf("a stencil needs three axes, none empty, and a radius and a block "+
			"from 1 to 65536, not %v, %d and %d", c.Shape, c.Radius, c.Block)
	}
	g := &Grid{
		Config: c, device: device, plane: c.Shape[1:].Len() * c.Type.Size(), plans: map[int]*frame.Plan{}, stores: 1,
	}
	err := g.prepare()
	if err == nil {
		err = g.each(func(p *piece, planes codec.Array, window gpu.Buffer, l lane) error {
			if err := fill(planes, p.first); err != nil {
				return err
			}
			if err := device.Upload(window, planes.Data, l.stream); err != nil {
				return err
			}
			size, err := g.encode(l.frames, window, p, l.stream)
			if err != nil {
				return err
			}
			return g.store(p, l.frames.Slice(0, size), l.stream)
		})
	}
	if err != nil {
		return nil, errors.Join(err, g.Close())
	}
	return g, nil
}

func (g *Grid) head() int { return g.Block * g.Radius }

// sizes returns the bytes of a window, of the carried planes, and of a lane's frames.
func (g *Grid) sizes() (window, carried, frames int) {
	frames = codec.MaxFrameSize(g.Type, codec.Shape{g.height + g.head(), g.Shape[1], g.Shape[2]}) + 4096
	return aligned((g.height + g.head() + g.Radius) * g.plane), aligned(2 * g.head() * g.plane), aligned(frames)
}

func aligned(size int) int { return (size + 255) &^ 255 }

// prepare takes the tallest slabs that fit, but enough of them to keep the lanes busy.
func (g *Grid) prepare() (err error) {
	least := max(g.head()+1, 2*g.Radius)
	for g.height = max(g.Shape[0]/(4*lanes), least); ; g.height = max(g.height-max(g.height/8, 1), least) {
		if rest := g.height - g.head(); rest > 8 {
			g.height = max(g.head()+rest/8*8, least) // The codecs' tiles are eight planes deep.
		}
		window, carried, frames := g.sizes()
		need := 2*window + carried + lanes*frames
		if need <= g.DeviceMemory {
			if err := g.cut(); err != nil {
				return err
			}
		}
		if need += g.DeviceBytes(); need <= g.DeviceMemory {
			break
		}
		if err := g.closePlans(); err != nil {
			return err
		}
		if g.height == least {
			return fmt.Errorf("%w: the thinnest slabs need %d bytes, but the limit is %d: take fewer steps a visit",
				gpu.ErrOutOfMemory, need, g.DeviceMemory)
		}
	}
	window, carried, frames := g.sizes()
	if g.memory, err = g.device.AllocWith(nil, 2*window+carried+lanes*frames); err != nil {
		return err
	}
	at := 0
	take := func(size int) gpu.Buffer {
		at += size
		return g.memory.Slice(at-size, at)
	}
	g.windows, g.carried = [2]gpu.Buffer{take(window), take(window)}, take(carried)
	for range lanes {
		stream, err := g.device.NewStream()
		if err != nil {
			return err
		}
		g.lanes = append(g.lanes, lane{stream, take(frames)})
	}
	return nil
}

// cut lists the pieces, and makes a plan for each size of them.
func (g *Grid) cut() error {
	g.pieces = nil
	for first, planes := 0, g.Shape[0]; first < planes; first += g.height {
		middle := min(first+g.head(), planes)
		g.pieces = append(g.pieces, piece{first: first, count: middle - first}, piece{
			first: middle, count: min(first+g.height, planes) - middle,
		})
	}
	for _, p := range g.pieces {
		if g.Codec == "" || p.count == 0 || g.plans[p.count] != nil {
			continue
		}
		job, err := gosz.NewJob(g.Type, codec.Shape{p.count, g.Shape[1], g.Shape[2]}, codec.Abs(g.Bound),
			gosz.WithCodec(g.Codec))
		if err != nil {
			return err
		}
		plan, err := frame.NewPlan(g.device, job)
		if err != nil {
			return err
		}
		g.plans[p.count] = plan
	}
	return nil
}

// each calls f for each piece, with room for its planes on the host and on the device.
func (g *Grid) each(f func(p *piece, planes codec.Array, window gpu.Buffer, l lane) error) error {
	host := make([]byte, min(g.height, g.Shape[0])*g.plane)
	for i := range g.pieces {
		if p := &g.pieces[i]; p.count > 0 {
			planes := codec.Array{
				Type: g.Type, Shape: codec.Shape{p.count, g.Shape[1], g.Shape[2]}, Data: host[:p.count*g.plane],
			}
			if err := f(p, planes, g.windows[0].Slice(0, len(planes.Data)), g.lanes[0]); err != nil {
				return err
			}
		}
	}
	return nil
}

// Read calls f with the grid's values, a run of planes at a time and in order. f must not keep them.
func (g *Grid) Read(f func(planes codec.Array, first int) error) error {
	if g.broken != nil {
		return g.broken
	}
	return g.each(func(p *piece, planes codec.Array, window gpu.Buffer, l lane) error {
		if err := g.device.Upload(l.frames, p.host[:p.size], l.stream); err != nil {
			return err
		}
		if err := g.decode(window, l.frames.Slice(0, p.size), p, l.stream); err != nil {
			return err
		}
		if err := g.device.Download(planes.Data, window, l.stream); err != nil {
			return err
		}
		return f(planes, p.first)
	})
}

// ErrorBound returns how far the values can be from those of a run without compression, for a stencil that does not
// amplify the largest difference, and rounding aside: the bound, for each time that the grid was stored.
func (g *Grid) ErrorBound() float64 {
	if g.Codec == "" {
		return 0
	}
	return float64(g.stores) * g.Bound
}

// HostBytes returns the host memory that holds the grid.
func (g *Grid) HostBytes() (size int) {
	for _, p := range g.pieces {
		size += len(p.host)
	}
	return size
}

// DeviceBytes returns the device memory that the grid holds.
func (g *Grid) DeviceBytes() int {
	size := g.memory.Size
	for _, plan := range g.plans {
		size += plan.Workspace()
	}
	return size
}

func (g *Grid) closePlans() (err error) {
	for _, plan := range g.plans {
		err = errors.Join(err, plan.Close())
	}
	clear(g.plans)
	return err
}

// Close frees all that the grid holds.
func (g *Grid) Close() error {
	err := errors.Join(g.closePlans(), g.device.Free(g.memory))
	for _, p := range g.pieces {
		err = errors.Join(err, g.device.FreePinned(p.host))
	}
	for _, l := range g.lanes {
		err = errors.Join(err, g.device.DestroyStream(l.stream))
	}
	g.memory, g.pieces, g.lanes, g.broken = gpu.Buffer{}, nil, nil, errors.New("the grid is closed")
	return err
}

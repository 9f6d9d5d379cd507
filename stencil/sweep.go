package stencil

import (
	"context"
	"fmt"

	"github.com/gosz/gosz/gpu"
	"github.com/gosz/gosz/internal/base/parallel"
)

// Advance applies the kernel so many times. Once ctx is done it stops between sweeps, with the grid whole at a multiple
// of Block steps. Any other failure leaves slabs at different steps, so the grid then refuses all but Close.
func (g *Grid) Advance(ctx context.Context, steps int, kernel Kernel) error {
	for ; steps > 0 && g.broken == nil; steps -= g.Block {
		if err := context.Cause(ctx); err != nil {
			return err
		}
		if err := g.sweep(min(steps, g.Block), kernel); err != nil {
			g.broken = fmt.Errorf("a sweep of the grid failed: %w", err)
		}
		g.stores++
	}
	return g.broken
}

// sweep visits each slab. A visit takes in the rest of its slab and the next one's head, and gives out its whole slab.
func (g *Grid) sweep(steps int, kernel Kernel) error {
	var frames [lanes][]gpu.Buffer // of the pieces that each lane holds
	inputs := func(slab int) []piece { return g.pieces[2*slab+min(slab, 1) : min(2*slab+3, len(g.pieces))] }
	upload := func(worker, slab int) error {
		l, at := g.lanes[worker], 0
		frames[worker] = frames[worker][:0]
		for _, p := range inputs(slab) {
			frame := l.frames.Slice(at, at+p.size)
			if err := g.device.Upload(frame, p.host[:p.size], l.stream); err != nil {
				return err
			}
			frames[worker], at = append(frames[worker], frame), aligned(at+p.size)
		}
		return nil
	}
	compute := func(worker, slab int) error {
		l := g.lanes[worker]
		for i, p := range inputs(slab) {
			if err := g.decode(g.planes(0, slab, p.first, p.count), frames[worker][i], &p, l.stream); err != nil {
				return err
			}
		}
		if err := g.step(slab, steps, kernel, l.stream); err != nil {
			return err
		}
		frames[worker] = frames[worker][:0]
		for at, i := 0, 2*slab; i < 2*slab+2; i++ {
			p := &g.pieces[i]
			size, err := g.encode(l.frames.Slice(at, l.frames.Size), g.planes(g.Block, slab, p.first, p.count), p,
				l.stream)
			if err != nil {
				return err
			}
			frames[worker], at = append(frames[worker], l.frames.Slice(at, at+size)), aligned(at+size)
		}
		return g.device.Synchronize(l.stream)
	}
	download := func(worker, slab int) error {
		for i, frame := range frames[worker] {
			if err := g.store(&g.pieces[2*slab+i], frame, g.lanes[worker].stream); err != nil {
				return err
			}
		}
		return nil
	}
	return parallel.Stream(context.Background(), lanes, len(g.pieces)/2,
		parallel.Step{InOrder: true, Do: upload}, parallel.Step{InOrder: true, Do: compute},
		parallel.Step{InOrder: true, Do: download})
}

// planes returns where some planes of a time level lie while a slab has the windows.
func (g *Grid) planes(level, slab, first, count int) gpu.Buffer {
	start := (first - slab*g.height + g.Radius) * g.plane
	return g.windows[level%2].Slice(start, start+count*g.plane)
}

// step takes a slab through all the levels. Each lies one radius further back than the last, and the final one is the
// slab itself. Levels past `steps` are copies.
func (g *Grid) step(slab, steps int, kernel Kernel, s gpu.Stream) error {
	r := g.Radius
	for level := range g.Block {
		start, size := slab*g.height+(g.Block-level-1)*r, 2*r*g.plane
		carried := g.carried.Slice(level*size, (level+1)*size)
		if slab > 0 {
			if err := g.device.Copy(g.planes(level, slab, start-r, 2*r), carried, s); err != nil {
				return err
			}
		}
		if err := g.device.Copy(carried, g.planes(level, slab, start+g.height-r, 2*r), s); err != nil {
			return err
		}
		first := start * min(slab, 1)
		count := min(start+g.height, g.Shape[0]) - first
		if count <= 0 {
			continue
		}
		var err error
		if dst, src := g.planes(level+1, slab, first, count), g.planes(level, slab, first, count); level < steps {
			err = kernel(dst.Ptr, src.Ptr, first, count, s)
		} else {
			err = g.device.Copy(dst, src, s)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// encode returns the size of a piece's frame. Without a codec, a frame is the planes.
func (g *Grid) encode(frame, planes gpu.Buffer, p *piece, s gpu.Stream) (int, error) {
	if plan := g.plans[p.count]; plan != nil {
		return plan.Compress(frame, planes, s)
	}
	return planes.Size, g.device.Copy(frame, planes, s)
}

func (g *Grid) decode(planes, frame gpu.Buffer, p *piece, s gpu.Stream) error {
	if plan := g.plans[p.count]; plan != nil {
		return plan.Decompress(planes, frame, s)
	}
	return g.device.Copy(planes, frame, s)
}

// store downloads a piece's frame. Pinning is slow, so a frame that can grow gets room to.
func (g *Grid) store(p *piece, frame gpu.Buffer, s gpu.Stream) (err error) {
	if p.size = frame.Size; p.size > len(p.host) {
		if err := g.device.FreePinned(p.host); err != nil {
			return err
		}
		room := p.size
		if g.Codec != "" {
			room += p.size / 4
		}
		if p.host, err = g.device.AllocPinned(room); err != nil {
			return err
		}
	}
	return g.device.Download(p.host[:p.size], frame, s)
}

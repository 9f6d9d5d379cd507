package repack

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"

	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/internal/base/parallel"
	"github.com/gosz/gosz/internal/files/cdm"
	"github.com/gosz/gosz/internal/store/chunks"
)

// compareElements returns what is wrong with the elements of a copy that has the original's shape.
func (p *pair) compareElements(ctx context.Context) error {
	if isAlike, err := p.areStoredAlike(); isAlike || err != nil {
		p.IsComplete = isAlike
		p.advance(p.a.rawSize())
		return err
	}
	if p.gainedAxis() {
		x, errA := p.a.read(nil, codec.Whole(p.a.Shape))
		y, errB := p.b.read(nil, codec.Whole(p.b.Shape))
		p.IsComplete = errA == nil && errB == nil && bytes.Equal(x, y)
		return verdict(x, y, errA, errB)
	}
	boxes, err := p.cover()
	if err != nil {
		return err
	}
	if p.a.fitsFloat64() && p.b.fitsFloat64() || p.a.Own.IsComplex() && p.Bound != nil {
		judge := p.compareNumbers
		if p.study = p.newStudy(ctx, boxes); p.a.Own.IsComplex() {
			judge = p.compareComplex
		}
		return errors.Join(judge(ctx, boxes), p.gatherEvidence(ctx, boxes))
	}
	workers := make([]buffers, p.workersFor(boxes))
	compare := func(worker, item int) error { return p.compareBytes(&workers[worker], boxes.at(item)) }
	err = parallel.Stream(ctx, len(workers), boxes.count, parallel.Step{Do: compare}, p.progressStep(boxes))
	p.IsComplete = err == nil
	return err
}

// areStoredAlike reports whether two variables must read alike. It looks only where reading them is not possible, or
// where nobody wants the figures.
func (p *pair) areStoredAlike() (bool, error) {
	a, b := p.a, p.b
	switch {
	case a.Len() == 0 || p.keepsMapping():
		return true, nil
	case a.Absent != "" || b.Absent != "":
		return false, fmt.Errorf("it cannot be compared without its source %s", cmp.Or(a.Absent, b.Absent))
	case a.LacksFilter || p.IsFresh:
		return a.SameChunks(b.Dataset)
	}
	return false, nil
}

// gainedAxis reports whether the copy of some characters has a last axis of one more, as xarray gives it.
func (p *pair) gainedAxis() bool {
	return p.a.typeName() == cdm.Char.String() && slices.Equal(slices.Concat(p.a.Shape, codec.Shape{1}), p.b.Shape)
}

// A cover is boxes that do not overlap, and that hold every element in which two variables can differ.
type cover struct {
	count    int
	largest  codec.Shape
	at       func(index int) codec.Region
	isSparse bool // whether it leaves out what neither file has written
}

// A worker holds a box of each file, and a decoder's copies of a chunk.
const boxShare = 6

// cover suits the chunks of both files. Of a vast and sparse variable, it leaves out what neither file has written.
func (p *pair) cover() (cover, error) {
	const vast, indirectRun = 1 << 30, 1 << 12
	a, b := p.a, p.b
	if a.rawSize() >= vast && a.isSparse() && b.isSparse() {
		return p.coverWritten()
	}
	box := a.blockFor(b.piece(), chunks.HeapFor(p.Memory)/boxShare)
	if a.Indirect || b.Indirect {
		box = cdm.Grow(b.Shape, b.Chunk, indirectRun) // Each element may hold much more than its pointer.
	}
	return tiles(a.Shape, box), nil
}

func tiles(shape, box codec.Shape) cover {
	at := func(index int) codec.Region { return cdm.Tile(codec.Whole(shape), box, index) }
	return cover{count: cdm.CountTiles(shape, box), largest: box, at: at}
}

// coverWritten returns the boxes of one grid that a stored chunk of either file touches.
func (p *pair) coverWritten() (cover, error) {
	a, b := p.a, p.b
	if !bytes.Equal(a.unwritten(), b.unwritten()) {
		return cover{}, errors.New("the elements that were never written differ")
	}
	inA, errA := a.Written()
	inB, errB := b.Written()
	box := a.Chunk
	if box == nil || len(inB) > 0 && b.Chunk.Len() > box.Len() {
		box = b.Chunk
	}
	var boxes []codec.Region
	for _, chunk := range slices.Concat(inA, inB) {
		touched := cdm.Covering(chunk, box).Within(codec.Whole(a.Shape))
		boxes = slices.AppendSeq(boxes, cdm.Tiles(touched, box))
	}
	slices.SortFunc(boxes, func(x, y codec.Region) int { return slices.Compare(cdm.Corner(x), cdm.Corner(y)) })
	boxes = slices.CompactFunc(boxes, slices.Equal)
	return cover{len(boxes), box, func(index int) codec.Region { return boxes[index] }, true}, readFailure(errA, errB)
}

// unwritten returns what an element that was never written reads as.
func (v *variable) unwritten() []byte {
	if v.Blank == nil {
		return make([]byte, v.ElementSize)
	}
	return v.native(v.Blank)
}

func (p *pair) workersFor(boxes cover) int {
	fit := chunks.HeapFor(p.Memory) / (boxShare * boxes.largest.Len() * p.a.ElementSize)
	// One worker more than there are cores waits for the library while the others decode and compare.
	return max(min(runtime.GOMAXPROCS(0)+1, fit, boxes.count), 1)
}

func (p *pair) progressStep(boxes cover) parallel.Step {
	return parallel.Step{InOrder: true, Do: func(_, item int) error {
		p.advance(boxes.at(item).Shape().Len() * p.a.ElementSize)
		return nil
	}}
}

// buffers hold a box of a variable and of its copy, with numbers in the machine's byte order.
// Floats of 16 bits are widened.
type buffers struct{ a, b []byte }

func (p *pair) load(into *buffers, box codec.Region) error {
	var errA, errB error
	into.a, errA = p.a.read(into.a, box)
	into.b, errB = p.b.read(into.b, box)
	into.a, into.b = p.a.comparable(into.a), p.b.comparable(into.b)
	return readFailure(errA, errB)
}

func (v *variable) comparable(stored []byte) []byte {
	if v.isHalf() {
		return v.floats(stored).Data
	}
	return v.native(stored)
}

func (p *pair) compareBytes(loaded *buffers, box codec.Region) error {
	if !p.a.Indirect && !p.b.Indirect {
		if err := p.load(loaded, box); err != nil || bytes.Equal(loaded.a, loaded.b) {
			return err
		}
		if p.a.Variable.Type != cdm.Other {
			return errDiffer
		}
	}
	// This is slower, but looks past pointers and the padding of records.
	x, errA := p.a.Flatten(box)
	y, errB := p.b.Flatten(box)
	return verdict(x, y, errA, errB)
}

var errDiffer = errors.New("its elements differ, and they must be exact")

// verdict is on the results of reading the same elements from both files.
func verdict(x, y []byte, errA, errB error) error {
	if err := readFailure(errA, errB); err != nil || bytes.Equal(x, y) {
		return err
	}
	return errDiffer
}

func readFailure(ofOriginal, ofCopy error) error {
	switch {
	case ofOriginal != nil:
		return fmt.Errorf("the original cannot be read: %w", ofOriginal)
	case ofCopy != nil:
		return fmt.Errorf("the copy cannot be read: %w", ofCopy)
	}
	return nil
}

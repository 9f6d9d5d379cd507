package pipeline

import (
	"slices"

	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/gpu"
	"github.com/gosz/gosz/internal/limits"
	"github.com/gosz/gosz/internal/parallel"
	"github.com/gosz/gosz/internal/raw"
	"github.com/gosz/gosz/stage/scan"
	"github.com/gosz/gosz/stage/tile"
)

// itemSize is the bytes of Item in pipeline.cuh.
const itemSize = 32

// batchKernels take each array in a row of the grid.
type batchKernels struct {
	device         *gpu.Device
	encode, decode *gpu.Kernel
	items          gpu.Buffer // and then the look-back's slots for each
	tiles, count   int
	arguments      []uint64
}

func (k *kernels) NewBatch(pairs []codec.Pair) (codec.BatchKernels, error) {
	if k.batched == nil {
		return nil, nil
	}
	// The items come first. Each then has its own seal and slots, at a multiple of the seal's size.
	aligned := func(size int) int { return parallel.Count(size, limits.SealSize) * limits.SealSize }
	itemsSize, ownSize := aligned(len(pairs)*itemSize), limits.SealSize+aligned(k.tiles*scan.SlotSize)
	var items []uint64
	for i, pair := range pairs {
		sealAt := itemsSize + i*ownSize - i*itemSize
		items = append(items, uint64(pair.Array.Ptr), uint64(pair.Frame.Ptr), uint64(pair.Frame.Size), uint64(sealAt))
	}
	memory, err := k.device.AllocWith(raw.View[byte](items), itemsSize+len(pairs)*ownSize)
	if err != nil {
		return nil, err
	}
	return &batchKernels{k.device, k.batched[0], k.batched[1], memory, k.tiles, len(pairs), slices.Clone(k.arguments)}, nil
}

func (b *batchKernels) launch(kernel *gpu.Kernel, results gpu.Ptr, s gpu.Stream) (err error) {
	for first := 0; first < b.count && err == nil; first += gpu.MaxRows {
		b.arguments[0], b.arguments[resultArgument] = uint64(b.items.Ptr)+uint64(first*itemSize), uint64(results)+uint64(first*codec.ResultSize)
		err = kernel.LaunchRows(s, b.tiles, min(b.count-first, gpu.MaxRows), tile.Blocks, b.arguments...)
	}
	return err
}

func (b *batchKernels) Encode(results gpu.Ptr, s gpu.Stream) error {
	return b.launch(b.encode, results, s)
}

func (b *batchKernels) Decode(results gpu.Ptr, s gpu.Stream) error {
	return b.launch(b.decode, results, s)
}

func (b *batchKernels) Close() error { return b.device.Free(b.items) }

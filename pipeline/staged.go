package pipeline

import (
	"slices"
	"unsafe"

	"github.com/gosz/gosz/gpu"
	"github.com/gosz/gosz/internal/base/damage"
	"github.com/gosz/gosz/internal/base/parallel"
	"github.com/gosz/gosz/internal/base/raw"
	"github.com/gosz/gosz/internal/frame/payload"
	"github.com/gosz/gosz/internal/frame/runner"
	"github.com/gosz/gosz/internal/stage/transfer"
	"github.com/gosz/gosz/stage/strips"
	"github.com/gosz/gosz/stage/tile"
)

// Stages that run alone hand over through three arrays: the codes, a slot for each strip, and each tile's prediction.
// They follow a head, which is Staging in stage.cuh.
type (
	stagingHead struct {
		slotsAt, predictionsAt, tiles uint64
		fault, version                uint32
	}
	slot struct {
		descriptor payload.Descriptor
		words      [strips.MaxWords]uint32
	}
	prediction struct{ choice, base uint32 }
)

const (
	stagingRoom = 256        // for the head
	notCoded    = 0xffffffff // the choice of a tile that a decoder's stages must skip
)

// A staging is those arrays on a device, and their copies for a stage that runs on the CPU.
type staging struct {
	*kernels
	grid                            tile.Grid
	tiles                           int
	at                              gpu.Ptr
	head, codes, predictions, slots gpu.Buffer
	host                            map[gpu.Buffer][]byte
}

func (k *kernels) newStaging(grid tile.Grid) *staging {
	tiles := grid.Tiles()
	slotsAt := stagingRoom + tiles*int(unsafe.Sizeof(tile.Codes{}))
	predictionsAt := slotsAt + tiles*tile.Strips*int(unsafe.Sizeof(slot{}))
	head := stagingHead{slotsAt: uint64(slotsAt), predictionsAt: uint64(predictionsAt), tiles: uint64(tiles)}
	memory := k.Alloc(raw.BytesOf(&head), predictionsAt+tiles*int(unsafe.Sizeof(prediction{})))
	return &staging{
		kernels: k, grid: grid, tiles: tiles, at: memory.Ptr, host: map[gpu.Buffer][]byte{},
		head: memory.Slice(0, stagingRoom), codes: memory.Slice(stagingRoom, slotsAt),
		slots: memory.Slice(slotsAt, predictionsAt), predictions: memory.Slice(predictionsAt, memory.Size),
	}
}

// skipAll starts a decoding. The kernel that reads the frame then marks the tiles that have work.
func (g *staging) skipAll(_ runner.Call, s gpu.Stream) error {
	return g.Device.Fill(g.predictions, notCoded&0xff, s)
}

// launcher returns the task that runs one of a stage's kernels.
func (g *staging) launcher(set KernelSet, label, role string, blocks int) runner.Task {
	grid := g.grid.KernelArguments(0)
	// These are the parameters of GOSZ_STAGE_KERNEL.
	return g.Launch(set.Module, onTiles(label, set.Name+"_"+role, blocks),
		runner.Result, g.at, set.Option, raw.Arguments(&grid))
}

// directions are a stage's two tasks.
type directions struct{ forward, inverse runner.Task }

// stage returns a stage's tasks: on the device if it has kernels, and otherwise on the CPU.
func (g *staging) stage(set KernelSet, label string, onHost directions) directions {
	if set.Module != nil {
		return directions{g.launcher(set, label, "forward", g.tiles), g.launcher(set, label, "inverse", g.tiles)}
	}
	return directions{g.OnHost(label, onHost.forward), g.OnHost(label, onHost.inverse)}
}

// A hostTile is one tile's part of the arrays.
type hostTile struct {
	tile.Tile
	version    int // of the frame
	codes      *tile.Codes
	prediction *prediction
	slots      []slot
}

// onTilesOnHost returns the task that downloads some arrays, calls f on each tile that has work, and uploads some.
// f reports whether the tile is well formed.
func (g *staging) onTilesOnHost(down, up []gpu.Buffer, f func(t *hostTile, fault *fault) bool) runner.Task {
	down = append([]gpu.Buffer{g.head, g.predictions}, down...)
	return func(_ runner.Call, s gpu.Stream) error {
		for _, buffer := range slices.Concat(down, up) {
			if g.host[buffer] == nil {
				g.host[buffer] = make([]byte, buffer.Size)
			}
		}
		for _, buffer := range down {
			if err := g.Device.Download(g.host[buffer], buffer, s); err != nil {
				return err
			}
		}
		if err := g.eachTile(f); err != nil {
			return err
		}
		for _, buffer := range up {
			if err := g.Device.Upload(buffer, g.host[buffer], s); err != nil {
				return err
			}
		}
		return nil
	}
}

func (g *staging) eachTile(f func(t *hostTile, fault *fault) bool) error {
	head, codes := raw.Cast[stagingHead](g.host[g.head])[0], raw.Cast[tile.Codes](g.host[g.codes])
	predictions, slots := raw.Cast[prediction](g.host[g.predictions]), raw.Cast[slot](g.host[g.slots])
	var fault fault
	return parallel.Ranges(g.tiles, payload.Batch, func(first, end int) error {
		t := &hostTile{version: int(head.version)}
		for i := first; i < end; i++ {
			t.Locate(g.grid, i)
			t.codes, t.prediction = &codes[i], &predictions[i]
			if slots != nil {
				t.slots = slots[i*tile.Strips:][:tile.Strips]
			}
			if t.Len() > 0 && t.prediction.choice != notCoded && !f(t, &fault) {
				return damage.Errorf("tile %d of %d is malformed", i, g.tiles)
			}
		}
		return fault.get()
	})
}

func (g *staging) hostPredictor(r Recipe) directions {
	codes := []gpu.Buffer{g.codes}
	forward := func(t *hostTile, fault *fault) bool {
		p := r.checkedPredictor(fault).Forward(t.codes, &t.Tile)
		*t.prediction = prediction{uint32(p.Choice), p.Base}
		return true
	}
	inverse := func(t *hostTile, _ *fault) bool {
		p := Prediction{Choice: uint8(t.prediction.choice), Base: t.prediction.base}
		return r.tiled(t.version).Predictor.Inverse(t.codes, &t.Tile, p)
	}
	both := []gpu.Buffer{g.codes, g.predictions}
	return directions{g.onTilesOnHost(codes, both, forward), g.onTilesOnHost(codes, codes, inverse)}
}

// hostCoder is for a coder that has no table.
func (g *staging) hostCoder(r Recipe) directions {
	codes, slots := []gpu.Buffer{g.codes}, []gpu.Buffer{g.slots}
	forward := func(t *hostTile, fault *fault) bool {
		t.ClearOutside(t.codes)
		coder, _ := r.checkedFitter(fault).Load(nil)
		for s := range t.slots {
			to := &t.slots[s]
			words, tag := coder.Encode(to.words[:0], transfer.StripOf(t.codes, s), transfer.StripOf(&t.Valid, s),
				strips.Contexts{})
			to.descriptor = payload.NewDescriptor(copy(to.words[:], words), 0, tag)
		}
		return true
	}
	inverse := func(t *hostTile, _ *fault) bool {
		for s := range t.slots {
			from := &t.slots[s]
			words := from.words[:from.descriptor.CoderWords()]
			codes, valid := transfer.StripOf(t.codes, s), transfer.StripOf(&t.Valid, s)
			if !r.Coder.Decode(codes, words, from.descriptor.Tag(), valid) {
				return false
			}
		}
		return true
	}
	return directions{g.onTilesOnHost(codes, slots, forward), g.onTilesOnHost(slots, codes, inverse)}
}

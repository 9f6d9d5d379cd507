package pipeline

import (
	"cmp"
	"fmt"

	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/gpu"
	"github.com/gosz/gosz/internal/parallel"
	"github.com/gosz/gosz/internal/raw"
	"github.com/gosz/gosz/stage/strips"
	"github.com/gosz/gosz/stage/tile"
)

// Stages that run alone hand over through three arrays, which Staging in stage.cuh describes.
type (
	prediction = [2]uint32                   // the choice and the base
	slot       = [1 + strips.MaxWords]uint32 // a listing, and a strip's words
)

// notCoded is the choice of a tile that a decoder's stages must skip.
const notCoded = 0xffffffff

const stagingRoom = 256

// A staging is those arrays on a device, and their copies for a stage that runs on the CPU.
type staging struct {
	*kernels
	grid                      tile.Grid
	at                        gpu.Ptr
	codes, predictions, slots gpu.Buffer
	host                      map[gpu.Buffer][]byte
}

// stage makes the tasks of a recipe that has no fused kernels.
func (k *kernels) stage(r Recipe, t codec.Type) error {
	g, err := k.newStaging(r)
	if err != nil {
		return err
	}
	suffix := "_" + r.Grid.KernelSuffix() + "_" + t.String()
	quantizing, errQuantizing := k.device.Kernels(module, "quantize", "quantize"+suffix, "restore"+suffix)
	packing, errPacking := k.device.Kernels(module, "pack", "pack"+suffix, "unpack"+suffix)
	predicting, coding := r.stageKernels(k.tables)
	predictor, errPredictor := g.tasks(predicting, "predict", g.hostPredictor(r))
	coder, errCoder := g.tasks(coding, "code", g.hostCoder(r))
	if err := cmp.Or(errQuantizing, errPacking, errPredictor, errCoder); err != nil {
		return err
	}
	k.encode = []task{k.launcher(quantizing[0], k.tiles), predictor[0]}
	if k.tables != nil {
		sample, err := k.device.Kernels(module, "histogram", "huffman_sample")
		if err != nil {
			return err
		}
		k.encode = append(k.encode, g.launcher(sample[0], coding.Option, samples(k.tiles)), k.tables.Fit)
	}
	k.encode = append(k.encode, coder[0], k.launcher(packing[0], k.tiles))
	skipAll := func(s gpu.Stream) error { return k.device.Fill(g.predictions, notCoded&0xff, s) }
	k.decode = []task{skipAll, k.launcher(packing[1], k.tiles), coder[1], predictor[1], k.launcher(quantizing[1], k.tiles)}
	k.steps = []codec.Step{
		{Stages: "quantize"}, {Stages: r.predictorName(), OnHost: predicting.Module == nil}, {Stages: r.coderName(), OnHost: coding.Module == nil},
	}
	return nil
}

func (k *kernels) newStaging(r Recipe) (*staging, error) {
	slotsAt := stagingRoom + k.tiles*4*tile.Len
	predictionsAt := slotsAt + k.tiles*tile.Strips*4*len(slot{})
	head := []uint64{uint64(slotsAt), uint64(predictionsAt), uint64(k.tiles), 0}
	if r.isBuiltIn() {
		head[3] = 1
	}
	memory, err := k.device.AllocWith(raw.View[byte](head), predictionsAt+k.tiles*4*len(prediction{}))
	if err != nil {
		return nil, err
	}
	k.memory, k.arguments[optionArgument] = append(k.memory, memory), uint64(memory.Ptr)
	return &staging{
		k, r.Grid, memory.Ptr, memory.Slice(stagingRoom, slotsAt), memory.Slice(predictionsAt, memory.Size),
		memory.Slice(slotsAt, predictionsAt), map[gpu.Buffer][]byte{},
	}, nil
}

// launcher returns the task that runs a kernel with GOSZ_STAGE_PARAMETERS.
func (g *staging) launcher(kernel *gpu.Kernel, option uint64, blocks int) task {
	arguments := append([]uint64{0, uint64(g.at), option}, g.grid.KernelArguments(0)...)
	return func(s gpu.Stream) error {
		arguments[0] = g.arguments[resultArgument]
		return kernel.Launch(s, blocks, tile.Blocks, arguments...)
	}
}

// tasks returns a stage's two directions: on the device if it has kernels, and otherwise on the CPU.
func (g *staging) tasks(set Kernels, label string, onHost [2]task) (tasks [2]task, err error) {
	if set.Module == nil {
		for i, work := range onHost {
			tasks[i] = func(s gpu.Stream) error { return g.device.OnHost(s, label, func() error { return work(s) }) }
		}
		return tasks, nil
	}
	found, err := g.device.Kernels(set.Module, label, set.Name+"_forward", set.Name+"_inverse")
	for i, kernel := range found {
		tasks[i] = g.launcher(kernel, set.Option, g.tiles)
	}
	return tasks, err
}

// A hostTile is one tile's part of the arrays.
type hostTile struct {
	tile.Tile
	codes      *tile.Codes
	prediction *prediction
	slots      []slot
}

// onHost returns the task that downloads some arrays, calls f on each tile that has work, and uploads some.
// f reports whether the tile is well formed.
func (g *staging) onHost(down, up []gpu.Buffer, f func(t *hostTile, fault *fault) bool) task {
	return func(s gpu.Stream) error {
		for _, buffer := range append(append([]gpu.Buffer{g.predictions}, down...), up...) {
			if g.host[buffer] == nil {
				g.host[buffer] = make([]byte, buffer.Size)
			}
		}
		for _, buffer := range append([]gpu.Buffer{g.predictions}, down...) {
			if err := g.device.Download(g.host[buffer], buffer, s); err != nil {
				return err
			}
		}
		codes, predictions := raw.Cast[tile.Codes](g.host[g.codes]), raw.Cast[prediction](g.host[g.predictions])
		slots, fault := raw.Cast[slot](g.host[g.slots]), new(fault)
		err := parallel.Ranges(g.tiles, batch, func(first, end int) error {
			t := new(hostTile)
			for i := first; i < end; i++ {
				t.Locate(g.grid, i)
				if t.codes, t.prediction = &codes[i], &predictions[i]; slots != nil {
					t.slots = slots[i*tile.Strips:][:tile.Strips]
				}
				if t.Len() > 0 && t.prediction[0] != notCoded && !f(t, fault) {
					return fmt.Errorf("%w: tile %d of %d is malformed", codec.ErrCorrupt, i, g.tiles)
				}
			}
			return fault.get()
		})
		for i := 0; i < len(up) && err == nil; i++ {
			err = g.device.Upload(up[i], g.host[up[i]], s)
		}
		return err
	}
}

func (g *staging) hostPredictor(r Recipe) [2]task {
	codes := []gpu.Buffer{g.codes}
	return [2]task{
		g.onHost(codes, []gpu.Buffer{g.codes, g.predictions}, func(t *hostTile, fault *fault) bool {
			p := r.checked(fault).Predictor.Forward(t.codes, &t.Tile)
			*t.prediction = prediction{uint32(p.Choice), p.Base}
			return true
		}),
		g.onHost(codes, codes, func(t *hostTile, _ *fault) bool {
			return r.Predictor.Inverse(t.codes, &t.Tile, Prediction{Choice: uint8(t.prediction[0]), Base: t.prediction[1]})
		}),
	}
}

func (g *staging) hostCoder(r Recipe) [2]task {
	codes, slots := []gpu.Buffer{g.codes}, []gpu.Buffer{g.slots}
	return [2]task{
		g.onHost(codes, slots, func(t *hostTile, fault *fault) bool {
			clearOutside(t.codes, &t.Tile)
			coder := r.checked(fault).Coder
			for s := range t.slots {
				words, tag := coder.Encode(t.slots[s][1:1], tile.StripOf(t.codes, s), tile.StripOf(&t.Valid, s))
				t.slots[s][0] = uint32(newListing(copy(t.slots[s][1:], words), 0, tag))
			}
			return true
		}),
		g.onHost(slots, codes, func(t *hostTile, _ *fault) bool {
			for s := range t.slots {
				l := listing(t.slots[s][0])
				if !r.Coder.Decode(tile.StripOf(t.codes, s), t.slots[s][1:][:l.coderWords()], l.tag(), tile.StripOf(&t.Valid, s)) {
					return false
				}
			}
			return true
		}),
	}
}

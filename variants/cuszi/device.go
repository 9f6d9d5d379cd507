package cuszi

import (
	"cmp"
	_ "embed"
	"errors"
	"slices"

	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/gpu"
	"github.com/gosz/gosz/internal/limits"
	"github.com/gosz/gosz/pipeline"
	"github.com/gosz/gosz/stage/huffman"
	"github.com/gosz/gosz/stage/scan"
	"github.com/gosz/gosz/stage/spline"
	"github.com/gosz/gosz/stage/tile"
)

//go:embed cuszi.fatbin.zst
var image []byte

var module = gpu.NewModule(image, "cuszi.cu")

// planRoom is the bytes for Plan in cuszi.cu. The codes follow it, and then the look-back's slots and the seeds.
const planRoom = 4096

// A step is a kernel and its grid.
type step struct {
	kernel          *gpu.Kernel
	blocks, threads int
}

type kernels struct {
	device    *gpu.Device
	limits    *limits.Limits
	tables    *huffman.Tables
	workspace gpu.Buffer

	predict, encode, decode []step // predict ends with the histograms
	endsAt, bodyAt          int    // where in a frame the stream and its body start, in bytes
	arguments               []uint64
}

// NewKernels allocates two bytes for each value, an eighth of the array for three axes, and up to 400 KiB more.
func (c splined) NewKernels(device *gpu.Device, job codec.Job) (codec.Kernels, error) {
	limits, err := job.NewLimits(device)
	if err != nil {
		return nil, err
	}
	k := &kernels{device: device, limits: limits}
	if err := k.prepare(job, c.layout(job.Type, job.Shape, job.Options)); err != nil {
		return nil, errors.Join(err, k.Close())
	}
	return k, nil
}

func (k *kernels) prepare(job codec.Job, s pipeline.Spline) error {
	grid, segments := s.Grid, s.Segments
	header, err := job.Header().Append(nil)
	if err != nil {
		return err
	}
	if k.tables, err = segments.Model.OnDevice(k.device, len(segments.Lengths)); err != nil {
		return err
	}
	tiles, slotsAt := segments.Len()/tile.Len, planRoom+2*segments.Len()
	plan := append(segments.AppendForDevice(grid.AppendForDevice(nil)), header...)
	seedsAt := slotsAt + tiles*scan.SlotSize
	if k.workspace, err = k.device.AllocWith(plan, seedsAt+grid.Seeds()*job.Type.Size()); err != nil {
		return err
	}
	k.endsAt = len(header) + 4 + spline.TuningSize
	k.bodyAt = k.endsAt + 4*segments.HeadWords()
	at := uint64(k.workspace.Ptr)
	k.arguments = []uint64{
		4: at, uint64(len(header) / 4), uint64(job.Shape.Len() * job.Type.Size() / 4),
		uint64(k.limits.Ptr()), uint64(k.tables.Memory().Ptr), at + planRoom, at + uint64(slotsAt), at + uint64(seedsAt),
	}

	find := func(label, name string, blocks, threads int) step {
		found, errFind := k.device.Kernels(module, label, "cuszi_"+name)
		if err = cmp.Or(err, errFind); errFind != nil {
			return step{}
		}
		return step{found[0], blocks, threads}
	}
	typed := func(label, name string, blocks int) step {
		return find(label, name+"_"+job.Type.String(), blocks, tile.Blocks)
	}
	sweeps := func(name string) (steps []step) {
		for _, l := range grid.Layers {
			form, threads := l.Kernel(job.Type)
			steps = append(steps, find("predict", name+"_"+form+"_"+job.Type.String(), l.Tiles(), threads))
		}
		return steps
	}
	k.predict = slices.Concat(
		[]step{typed("tune", "tune", min(grid.Whole.Tiles(), spline.MaxSamples)), find("tune", "choose", 1, 32)}, sweeps("predict"),
		[]step{find("histogram", "count", len(segments.Lengths)*pipeline.SegmentSamples, tile.Blocks)},
	)
	k.encode = []step{typed("code", "encode", tiles), find("code", "finish", min(tiles, 8*k.device.Info().Multiprocessors), tile.Blocks)}
	k.decode = append([]step{typed("code", "decode", tiles)}, sweeps("restore")...)
	return err
}

func (k *kernels) run(steps []step, array gpu.Ptr, frame gpu.Buffer, result gpu.Ptr, s gpu.Stream) error {
	copy(k.arguments, []uint64{uint64(array), uint64(frame.Ptr), uint64(frame.Size), uint64(result)})
	for _, step := range steps {
		if err := step.kernel.Launch(s, step.blocks, step.threads, k.arguments...); err != nil {
			return err
		}
	}
	return nil
}

func (k *kernels) Encode(dst gpu.Buffer, src, result gpu.Ptr, s gpu.Stream) error {
	if err := k.limits.Update(src, s); err != nil {
		return err
	}
	if err := k.run(k.predict, src, dst, result, s); err != nil {
		return err
	}
	if err := k.tables.Fit(s); err != nil {
		return err
	}
	if err := k.run(k.encode, src, dst, k.limits.OpenResult(), s); err != nil {
		return err
	}
	return k.limits.Seal(dst, result, s)
}

func (k *kernels) Decode(dst gpu.Ptr, src gpu.Buffer, result gpu.Ptr, s gpu.Stream) error {
	// A frame too short to have codebooks is stored verbatim, or else fails below.
	if k.bodyAt <= src.Size {
		if err := k.tables.Load(src.Slice(k.bodyAt, src.Size), src.Ptr+gpu.Ptr(k.endsAt), s); err != nil {
			return err
		}
	}
	if err := k.run(k.decode, dst, src, result, s); err != nil {
		return err
	}
	return k.limits.Check(src, result, s)
}

// Seals says that the kernels see to the trailer.
func (*kernels) Seals() {}

func (k *kernels) Workspace() int {
	return k.workspace.Size + k.limits.Workspace() + k.tables.Memory().Size
}

func (k *kernels) Close() error {
	err := errors.Join(k.device.Free(k.workspace), k.limits.Close())
	if k.tables != nil {
		err = errors.Join(err, k.tables.Close())
	}
	return err
}

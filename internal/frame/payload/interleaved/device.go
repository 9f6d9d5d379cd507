package interleaved

import (
	_ "embed"
	"slices"

	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/gpu"
	"github.com/gosz/gosz/internal/base/raw"
	"github.com/gosz/gosz/internal/base/records"
	"github.com/gosz/gosz/internal/base/wire"
	"github.com/gosz/gosz/internal/frame/limits"
	"github.com/gosz/gosz/internal/frame/runner"
	"github.com/gosz/gosz/internal/stage/ans"
	"github.com/gosz/gosz/internal/stage/roles"
	"github.com/gosz/gosz/stage/strips"
)

//go:embed interleaved.fatbin.zst
var image []byte

var module = gpu.NewModule(image, "interleaved.cu")

// maxLen keeps the kernels' counts and places within 32 bits. An archive's chunks are far smaller.
const maxLen = 1 << 30

const (
	threads     = 256
	recordSize  = 4 * (1 + records.MaxWords) // its length, and then its words
	fillSetSize = 8 << 10                    // is room for FillSet in missing/set.cuh
	openBlocks  = 512                        // fill a large GPU, for copying an array that is stored as it is
)

// plan is Plan in interleaved.cuh.
type plan struct {
	header                                                              [wire.MaxHeaderSize]byte
	headerWords, streams, streamLen, tableRecords, recordCount, isCoded uint32
	arrayWords, room                                                    uint64
	symbols, wide, halvesFrom, starts, counts, shares, records          gpu.Ptr
	builtins, fillSet                                                   gpu.Ptr
}

// NewKernels allocates a workspace of four to five times the array. `stages` is what its plan lists.
func NewKernels(
	device *gpu.Device, job codec.Job, stages string, interleaver ans.Interleaver, coder strips.Fitter,
) (codec.Kernels, error) {
	isRANS, fits := coder == ans.Fitter{}, job.Shape.Len() > 0 && job.Shape.Len() <= maxLen
	if !isRANS || !fits {
		return nil, codec.ErrNoKernels
	}
	predictor := interleaver.For(job.Shape)
	own, ok := predictor.Launches(job.Type)
	if !ok {
		return nil, codec.ErrNoKernels
	}
	r, sizes := runner.New(device, job), predictor.Sizes()
	l := limits.ForCodec(r)
	plan, state, scratch := allocate(r, sizes, own)
	// These are the parameters of GOSZ_INTERLEAVED_KERNEL.
	tasks := func(m *gpu.Module, launches ...gpu.Launch) (tasks runner.Tasks) {
		for _, launch := range launches {
			tasks = append(tasks, r.Launch(m, launch, runner.Fields, plan, l.Ptr(), state, scratch, launch.Item))
		}
		return tasks
	}
	suffix, tables := "_"+job.Type.String(), sizes.TableRecords()
	gather := gpu.Launch{Name: "gather_streams" + suffix, Label: "pack", Blocks: sizes.Streams, Threads: threads}
	if job.Codec.Info().DualQuantization {
		gather.Item = 1 // An array that is stored as it is gets rounded all the same.
	}
	r.Encoding = append(r.Encoding, l.Seal(slices.Concat(
		tasks(module, gpu.Launch{Name: "set_fills" + suffix, Label: "tune", Blocks: 1, Threads: threads}),
		tasks(own.Module, own.Predict...),
		tasks(module,
			gpu.Launch{Name: "count" + suffix, Label: "histogram", Blocks: sizes.Streams, Threads: ans.Lanes},
			gpu.Launch{Name: "fit_tables", Label: "codebook", Blocks: tables, Threads: 32 * ans.ContextsInRecord},
			gpu.Launch{Name: "code" + suffix, Label: "code", Blocks: sizes.Streams, Threads: ans.Lanes},
			gpu.Launch{Name: "place", Label: "pack", Blocks: 1, Threads: threads},
			gather,
		),
	)...))
	blocks := min(sizes.Streams, openBlocks)
	open := gpu.Launch{Name: "open_frame" + suffix, Label: "pack", Blocks: blocks, Threads: threads}
	r.Decoding = append(slices.Concat(
		tasks(module,
			open,
			gpu.Launch{Name: "load_tables", Label: "codebook", Blocks: tables, Threads: ans.Lanes},
		),
		tasks(own.Module, own.Restore...),
	), l.Check())
	r.Stages = []codec.Step{{Stages: stages}}
	return r.Finish()
}

// allocate returns the addresses of the plan, which leads to the coder's memory, and of the predictor's own.
func allocate(r *runner.Runner, sizes ans.Sizes, own roles.Launches) (planAt, state, scratch gpu.Ptr) {
	header := r.HeaderBytes(r.Job.Header())
	valueSize, symbols := r.Job.Type.Size(), sizes.Streams*sizes.StreamLen
	p := plan{
		headerWords: uint32(len(header) / 4), streams: uint32(sizes.Streams), streamLen: uint32(sizes.StreamLen),
		tableRecords: uint32(sizes.TableRecords()), recordCount: uint32(sizes.TableRecords() + sizes.ModelRecords),
		arrayWords: uint64(r.Job.Shape.Len() * valueSize / 4),
		room:       uint64(sizes.StreamLen*(1+valueSize/2) + 2*ans.Lanes + 2),
	}
	copy(p.header[:], header)
	r.Carve([]runner.Part{
		{At: &planAt, Start: raw.BytesOf(&p)},
		{At: &state, Start: own.State},
		{At: &p.builtins, Start: raw.BytesOf(ans.TheBuiltins())},
		{At: &p.fillSet, Size: fillSetSize},
		{At: &p.counts, Size: 4 * 32 * sizes.Contexts},
		{At: &p.shares, Size: 4 * 32 * sizes.Contexts},
		{At: &p.records, Size: recordSize * int(p.recordCount)},
		{At: &p.halvesFrom, Size: 8 * sizes.Streams},
		{At: &p.starts, Size: 8 * (sizes.Streams + 1)},
		{At: &p.symbols, Size: 4 * symbols},
		{At: &p.wide, Size: valueSize * symbols},
		{At: &scratch, Size: max(own.ScratchSize, 2*int(p.room)*sizes.Streams)},
	}...)
	return planAt, state, scratch
}

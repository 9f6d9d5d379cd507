package ans

import (
	_ "embed"

	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/gpu"
	"github.com/gosz/gosz/internal/base/parallel"
	"github.com/gosz/gosz/internal/base/raw"
	"github.com/gosz/gosz/internal/base/records"
	"github.com/gosz/gosz/internal/base/wire"
)

//go:embed ans.fatbin.zst
var image []byte

// Module holds the coder's kernels.
var Module = gpu.NewModule(image, "ans.cu")

// The threads of the kernels' blocks, which ans.cu repeats.
const coderThreads, headThreads, gatherThreads, checkThreads = 512, 512, 128, 256

// tablesInBlock is kTablesInBlock in head.cuh.
const tablesInBlock = 4

// The bytes of Run, Place and StoredTable in call.cuh, and of Record in records.cuh.
const runSize, placeSize, storedTableSize, recordSize = 24, 4 * (3 + Lanes), 4 * 48, 4 * (1 + records.MaxWords)

// plan is Plan in call.cuh.
type plan struct {
	header                                                                            [wire.MaxHeaderSize]byte
	headerWords, contexts, groups, sections, modelRecords, spanLen, firstRaw, lanes   uint32
	mostStreams, fewStreams, fewestStates, mostStates, runCount, groupSize, isSettled uint32
	bitsForState                                                                      uint32
	kindsAt                                                                           [MaxKinds]uint32
	arrayWords, lightLoad                                                             uint64
	_                                                                                 [4]uint64 // the tally

	alphabets, contextList, costs, counts, entries, storedTables, tables, model, runs, places, pieces, starts gpu.Ptr
}

// deviceAlphabet is Alphabet in call.cuh.
type deviceAlphabet struct {
	widths, traits [maxSymbols + 3]uint8
	builtins       [Builtins]struct {
		shares       shares
		costs, roots [maxSymbols]uint16
	}
}

// deviceContext is Context in call.cuh.
type deviceContext struct{ kind, symbols, entry, usual, tableAt, endsKind uint32 }

func (a *Alphabet) onDevice() *deviceAlphabet {
	own := new(deviceAlphabet)
	copy(own.widths[:], a.widths)
	copy(own.traits[:], a.traits[:])
	for i := range own.builtins {
		to, from := &own.builtins[i], &a.builtins[i]
		to.shares, to.costs, to.roots = from.shares, from.costs, from.roots
	}
	return own
}

// A Part is a piece of device memory that the coder needs.
type Part struct {
	At    *gpu.Ptr // gets its address
	Size  int      // may be left out for a part that is all Start
	Start []byte   // what it holds before the first call, once all addresses are set; the rest is zero
}

// Workspace lists the coder's memory for frames that start with a header. The first part is the kernels' plan.
func (l *Layout) Workspace(planAt *gpu.Ptr, job codec.Job, header []byte, own Launches) []Part {
	fewest, most := l.stateRange()
	p := &plan{
		headerWords: uint32(len(header) / 4), contexts: uint32(l.Contexts()), groups: uint32(l.Groups),
		sections: uint32(l.Sections), modelRecords: uint32(l.ModelRecords), spanLen: uint32(l.spanLen()),
		firstRaw: uint32(l.FirstRaw()), lanes: uint32(l.lanes()),
		mostStreams: uint32(l.Streams), fewStreams: uint32(own.FewStreams), lightLoad: uint64(own.LightLoad),
		fewestStates: uint32(fewest), mostStates: uint32(most), runCount: uint32(own.Runs),
		bitsForState: uint32(l.bitsForState()), arrayWords: uint64(job.Shape.Len() * job.Type.Size() / 4),
	}
	if copy(p.header[:], header); job.Codec.Info().DualQuantization {
		p.isSettled = 1 // An array that is stored as it is gets rounded all the same.
	}
	var alphabets, contexts []byte
	all := l.contexts()
	for number, k := range l.Kinds {
		for i, c := range all[:len(k.Defaults)] {
			contexts = append(contexts, raw.BytesOf(&deviceContext{
				kind: uint32(number), symbols: uint32(len(c.widths)), entry: uint32(c.entry), usual: uint32(c.usual),
				tableAt: p.groupSize + uint32(i*c.tableSize()), endsKind: uint32((i + 1) / len(k.Defaults)),
			})...)
		}
		alphabets, all = append(alphabets, raw.BytesOf(k.Alphabet.onDevice())...), all[len(k.Defaults):]
		p.kindsAt[number], p.groupSize = p.groupSize, p.groupSize+uint32(k.TablesSize())
	}
	pieces := l.Sections * l.Streams
	return []Part{
		{At: planAt, Start: raw.BytesOf(p)},
		{At: &p.alphabets, Start: alphabets},
		{At: &p.contextList, Start: contexts},
		{At: &p.costs, Start: raw.BytesOf(costs())},
		{At: &p.counts, Size: 4 * l.Groups * l.entries()},
		{At: &p.entries, Size: 4 * l.Groups * l.entries()},
		{At: &p.storedTables, Size: storedTableSize * l.Groups * l.Contexts()},
		{At: &p.tables, Size: l.Groups * int(p.groupSize)},
		{At: &p.model, Size: recordSize * l.ModelRecords},
		{At: &p.runs, Size: runSize * own.Runs},
		{At: &p.places, Size: placeSize * l.Streams},
		{At: &p.pieces, Size: 4 * pieces},
		{At: &p.starts, Size: 4 * (pieces + 1)},
	}
}

// Launches returns the coder's own: those that follow a predictor's, and the two that go around its restoring.
func (l *Layout) Launches(device gpu.Info, t codec.Type, runs int) (code []Launch, open, check Launch) {
	launch := func(label, name string, blocks, threads int) Launch {
		return Launch{Launch: gpu.Launch{Name: name, Label: label, Blocks: blocks, Threads: threads}}
	}
	// A pass over the array or the frame has enough blocks to keep the device's memory busy, and no more.
	passBlocks := func(threads int) int {
		return min(parallel.Count(l.Values, 64*threads), device.Multiprocessors*1024/threads)
	}
	tables, suffix := l.Groups*l.Contexts(), "_"+t.String()
	blocks := max(min(l.Streams, device.Multiprocessors), parallel.Count(l.Streams, coderThreads/Lanes))
	streams := launch("code", "code_any", blocks, coderThreads)
	switch packed := aligned(4 * (slots + l.Groups*l.entries())); {
	case l.SharesStates():
	case l.Groups == 1 && 16*l.entries() <= device.SharedMemory:
		streams.Name, streams.Shared = "code_ready", 16*l.entries()
	case packed <= device.SharedMemory:
		streams.Name, streams.Shared = "code_packed", packed
	}
	// A warp takes a run, if there are enough of them to fill the device so.
	runThreads := gatherThreads
	if runs >= 64*device.Multiprocessors {
		runThreads = Lanes
	}
	gatherers := max(parallel.Count(runs*runThreads, gatherThreads), passBlocks(gatherThreads))
	gather := launch("pack", "gather_runs"+suffix, gatherers, gatherThreads)
	gather.Item = runThreads
	code = []Launch{
		launch("codebook", "fit_tables", tables, Lanes),
		streams,
		launch("pack", "write_head", 1, headThreads),
		gather,
	}
	openBlocks := max(1+parallel.Count(tables, tablesInBlock), passBlocks(headThreads))
	open = launch("codebook", "open_frame"+suffix, openBlocks, headThreads)
	return code, open, launch("trailer", "check_streams", passBlocks(checkThreads), checkThreads)
}

package tucker

import (
	"cmp"
	"math"
	"strconv"

	"github.com/gosz/gosz/gpu"
	"github.com/gosz/gosz/internal/base/parallel"
)

const (
	threads     = segmentLength
	groupLength = 64           // the partial sums that one thread joins
	squareSums  = 64 * threads // the most partial sums of a squared error
)

// deviceView is View in tucker.cu.
type deviceView struct {
	order, middleCells uint32
	modes, ranks       [MaxOrder]uint32
	factors            [MaxOrder]uint64
}

// kernels are those of tucker.cu for one width, with their stream and their memory.
type kernels struct {
	contract, sumRows, sumSlices, expandSlices, sumSquares, addPartials *gpu.Kernel

	compute    gpu.Stream
	view, core gpu.Buffer
	scratch    gpu.Buffer // what contract leaves for each entry
	partials   gpu.Buffer // the sums of as many segments as fit
	result     gpu.Buffer
}

func (k *kernels) findKernels(device *gpu.Device, width int) (err error) {
	find := func(name string) *gpu.Kernel {
		kernel, failure := device.Kernel(module, name)
		err = cmp.Or(err, failure)
		return kernel
	}
	suffix := "_" + strconv.Itoa(width)
	k.contract, k.sumRows = find("contract"+suffix), find("sum_rows"+suffix)
	k.sumSlices, k.expandSlices = find("sum_slices"+suffix), find("expand_slices"+suffix)
	k.sumSquares, k.addPartials = find("sum_squares"), find("add_partials")
	return err
}

// launch queues the kernels that add a batch, whose bytes are at `base`, to the pass's result.
func (k *kernels) launch(p *pass, b *batch, base uint64) error {
	slices := b.listings[p.slice()]
	var wantsResiduals uint64
	if p.sum != normalEquations {
		wantsResiduals = 1
	}
	err := k.start(k.contract, slices.segments*threads,
		address(k.view), address(k.core), base+uint64(b.coordinatesOffset()), base, base+uint64(slices.entries),
		base+uint64(slices.starts), math.Float64bits(p.scale), wantsResiduals, address(k.scratch))
	if err != nil {
		return err
	}
	switch p.sum {
	case normalEquations:
		return k.launchEquations(p, b.listings[p.target()], base)
	case coreGradient:
		return k.launchGradient(p, b, base)
	default:
		count := min(squareSums, parallel.Count(b.length, threads)*threads)
		err := k.start(k.sumSquares, count, address(k.scratch), uint64(b.length), address(k.partials))
		return cmp.Or(err, k.add(address(k.partials), 0, count, 1, 0, 1))
	}
}

func (k *kernels) launchEquations(p *pass, targets listingPlace, base uint64) (err error) {
	rank, cells := p.targetRank(), sumCells(p.targetRank())
	step := k.partials.Size / (8 * cells)
	for first := 0; first < targets.segments && err == nil; first += step {
		count := min(step, targets.segments-first)
		starts, rows := base+uint64(targets.starts+4*first), base+uint64(targets.rows+4*first)
		err = cmp.Or(
			k.start(k.sumRows, count*(rank+1), address(k.scratch), base+uint64(targets.entries),
				starts, uint64(count), uint64(rank), address(k.partials)),
			k.add(address(k.partials), rows, count, cells, p.firstRow, p.rows),
		)
	}
	return err
}

func (k *kernels) launchGradient(p *pass, b *batch, base uint64) (err error) {
	slices, sliceBytes := b.listings[p.slice()], 8*p.sliceCells()
	// The partials hold a slice for each segment, and then a core for each group, of which the last may be short.
	rank := p.ranks[0]
	step := max(1, (k.partials.Size/sliceBytes-rank)*groupLength/(groupLength+rank))
	for first := 0; first < slices.segments && err == nil; first += step {
		count := min(step, slices.segments-first)
		starts, rows := base+uint64(slices.starts+4*first), base+uint64(slices.rows+4*first)
		groups, cores := parallel.Count(count, groupLength), address(k.partials)+uint64(count*sliceBytes)
		err = cmp.Or(
			k.start(k.sumSlices, count*p.middleCells(), address(k.view), base+uint64(b.coordinatesOffset()),
				address(k.scratch), starts, uint64(count), address(k.partials)),
			k.start(k.expandSlices, groups*p.sliceCells(), address(k.view), address(k.partials),
				rows, uint64(count), cores),
			k.add(cores, 0, groups, p.cells(), 0, 1),
		)
	}
	return err
}

// add joins `count` partial sums of so many cells, and adds them to the result. Without rows, all are of row 0.
func (k *kernels) add(partials, rows uint64, count, cells, firstRow, rowCount int) error {
	launch := func(isLast uint64) error {
		return k.start(k.addPartials, count*cells,
			partials, rows, uint64(count), uint64(cells), uint64(firstRow), uint64(rowCount), address(k.result), isLast)
	}
	return cmp.Or(launch(0), launch(1))
}

// start queues a kernel with at least so many threads.
func (k *kernels) start(kernel *gpu.Kernel, count int, args ...uint64) error {
	return kernel.Launch(k.compute, parallel.Count(count, threads), threads, args...)
}

func address(b gpu.Buffer) uint64 { return uint64(b.Ptr) }

package tucker

import (
	"cmp"
	"context"
	_ "embed"
	"errors"
	"fmt"
	"slices"

	"github.com/gosz/gosz/gpu"
	"github.com/gosz/gosz/internal/base/parallel"
	"github.com/gosz/gosz/internal/base/raw"
)

//go:embed tucker.fatbin.zst
var image []byte

var module = gpu.NewModule(image, "tucker.cu")

// A gpuWorker keeps as many of its batches on the GPU as fit, and streams the others there in each pass. Several
// streams copy at once, but all kernels run on one, in the batches' order, so that timing never changes a sum.
type gpuWorker struct {
	kernels
	device   *gpu.Device
	data     *dataset
	batches  []*deviceBatch
	feeders  []*feeder
	factors  []gpu.Buffer
	versions []int      // of the factors that are there
	staging  gpu.Pinned // for the model on its way up and the result on its way down
	releases []func() error
}

type deviceBatch struct {
	*batch
	home     gpu.Buffer // zero for a batch that is streamed
	isLoaded bool
}

// A feeder brings one batch at a time to the GPU.
type feeder struct {
	stream gpu.Stream
	host   gpu.Pinned
	slot   gpu.Buffer
	used   *gpu.Event // reached when the kernels have finished with the slot
}

// newGPUWorkers gives each batch to the device that has the fewest entries so far.
func newGPUWorkers(devices []*gpu.Device, d *dataset) (workers []worker, err error) {
	if len(devices) == 0 {
		return nil, nil
	}
	shares, entries := make([][]*deviceBatch, len(devices)), make([]int, len(devices))
	for _, b := range d.batches {
		least := slices.Index(entries, slices.Min(entries))
		shares[least] = append(shares[least], &deviceBatch{batch: b})
		entries[least] += b.length
	}
	for i, device := range devices[:min(len(devices), len(d.batches))] {
		w := &gpuWorker{device: device, data: d, batches: shares[i], versions: make([]int, d.order())}
		workers = append(workers, w)
		if err := w.open(len(devices)); err != nil {
			return nil, errors.Join(err, closeAll(workers))
		}
	}
	return workers, nil
}

// open takes the worker's memory. On the host, it has one of so many shares.
func (w *gpuWorker) open(shares int) (err error) {
	const mostPartialBytes = 256 << 20
	d := w.data
	limit := cmp.Or(d.DeviceMemory, w.device.Info().Memory/2)
	if err := w.findKernels(w.device, d.width()); err != nil {
		return err
	}
	if w.compute, err = w.newStream(); err != nil {
		return err
	}
	length, batchBytes, allBytes, segments := 0, 0, 0, 0
	for _, b := range w.batches {
		length, batchBytes, allBytes = max(length, b.length), max(batchBytes, b.size), allBytes+b.deviceBytes()
		for _, l := range b.listings {
			segments = max(segments, l.segments)
		}
	}
	leastPartials := 8 * max(2*d.coreCells(), sumCells(d.width()), squareSums)
	segmentBytes := 16 * max(sumCells(d.width()), d.coreView().sliceCells())
	resultBytes := 8 * d.resultCells(min(d.sumsBytes()/shares, limit/4))
	w.factors = make([]gpu.Buffer, d.order())
	sizes := map[*gpu.Buffer]int{
		&w.view:     len(raw.BytesOf(&deviceView{})),
		&w.core:     8 * d.coreCells(),
		&w.scratch:  length * scratchBytes(d.width()),
		&w.partials: leastPartials + min(limit/8, mostPartialBytes, segments*segmentBytes),
		&w.result:   resultBytes,
	}
	for mode := range w.factors {
		sizes[&w.factors[mode]] = d.factorBytes(mode)
	}
	room := limit
	for _, size := range sizes {
		room -= size
	}
	if room < batchBytes {
		return fmt.Errorf("%w: the model and one batch take %s, but the limit for %s is %s",
			gpu.ErrOutOfMemory, mebibytes(limit-room+batchBytes), w.device, mebibytes(limit))
	}
	for buffer, size := range sizes {
		if *buffer, err = w.alloc(size); err != nil {
			return err
		}
	}
	if w.staging, err = w.allocPinned(max(resultBytes, w.view.Size)); err != nil {
		return err
	}

	// Pinning is slow, so batches that cross the bus only once share one feeder.
	feeders := 1
	if allBytes+batchBytes > room {
		// The garbage collector cannot see pinned memory, so all of it comes out of one share of the host's.
		pinnable := d.workBytes()/shares - len(w.staging)
		feeders = max(1, min(d.Streams, len(w.batches), room/batchBytes, pinnable/batchBytes))
	}
	for range feeders {
		if err := w.addFeeder(batchBytes); err != nil {
			return err
		}
	}
	return w.houseBatches(min(allBytes, room-feeders*batchBytes))
}

func (w *gpuWorker) addFeeder(size int) (err error) {
	f := &feeder{}
	if f.stream, err = w.newStream(); err != nil {
		return err
	}
	if f.host, err = w.allocPinned(size); err != nil {
		return err
	}
	if f.slot, err = w.alloc(size); err != nil {
		return err
	}
	if f.used, err = w.device.NewEvent(); err != nil {
		return err
	}
	w.feeders, w.releases = append(w.feeders, f), append(w.releases, f.used.Close)
	return nil
}

// houseBatches gives batches a lasting place, from the last, which are the ones that the host has spilled.
// They share one allocation, since the driver would round each of their own up.
func (w *gpuWorker) houseBatches(room int) error {
	homes, err := w.alloc(room)
	for errors.Is(err, gpu.ErrOutOfMemory) {
		room /= 2 // Other programs have the memory, so more is streamed.
		homes, err = w.alloc(room)
	}
	for _, b := range slices.Backward(w.batches) {
		if size := b.deviceBytes(); size <= homes.Size {
			b.home, homes = homes.Slice(0, size), homes.Slice(size, homes.Size)
		}
	}
	return err
}

// deviceBytes is the batch's size, rounded up to a line of the cache.
func (b *deviceBatch) deviceBytes() int { return (b.size + 127) &^ 127 }

func (w *gpuWorker) alloc(size int) (gpu.Buffer, error) {
	buffer, err := w.device.Alloc(size)
	w.releases = append(w.releases, func() error { return w.device.Free(buffer) })
	return buffer, err
}

func (w *gpuWorker) allocPinned(size int) (gpu.Pinned, error) {
	pinned, err := w.device.AllocPinned(size)
	w.releases = append(w.releases, func() error { return w.device.FreePinned(pinned) })
	return pinned, err
}

func (w *gpuWorker) newStream() (gpu.Stream, error) {
	stream, err := w.device.NewStream()
	if err == nil {
		w.releases = append(w.releases, func() error {
			return errors.Join(w.device.Synchronize(stream), w.device.DestroyStream(stream))
		})
	}
	return stream, err
}

func (w *gpuWorker) capacity() int { return w.result.Size / 8 }
func (w *gpuWorker) name() string  { return w.device.String() }

// close ends the stream of the kernels first, since it was made first. No kernel then uses what is freed.
func (w *gpuWorker) close() (err error) {
	for _, release := range w.releases {
		err = errors.Join(err, release())
	}
	return err
}

func (w *gpuWorker) run(ctx context.Context, p *pass) ([]float64, error) {
	size := 8 * p.resultCells()
	if err := cmp.Or(w.uploadModel(p), w.device.Fill(w.result.Slice(0, size), 0, w.compute)); err != nil {
		return nil, err
	}
	if err := w.feed(ctx, p); err != nil {
		return nil, err
	}
	return raw.View[float64](w.staging[:size]), w.device.Download(w.staging[:size], w.result, w.compute)
}

func (w *gpuWorker) uploadModel(p *pass) error {
	view := deviceView{order: uint32(len(p.modes)), middleCells: uint32(p.middleCells())}
	for axis, mode := range p.modes {
		view.modes[axis], view.ranks[axis] = uint32(mode), uint32(p.ranks[axis])
		view.factors[axis] = uint64(w.factors[mode].Ptr)
		if f := p.factors[mode]; f.version != w.versions[mode] {
			if err := w.upload(w.factors[mode], raw.View[byte](f.values)); err != nil {
				return err
			}
			w.versions[mode] = f.version
		}
	}
	return cmp.Or(w.upload(w.view, raw.BytesOf(&view)), w.upload(w.core, raw.View[byte](p.core)))
}

// upload stages the bytes itself, since the device's own pinned memory would lie outside the host's limit.
func (w *gpuWorker) upload(dst gpu.Buffer, src []byte) error {
	for start := 0; start < len(src); start += len(w.staging) {
		n := copy(w.staging, src[start:])
		if err := w.device.Upload(dst.Slice(start, start+n), w.staging[:n], w.compute); err != nil {
			return err
		}
	}
	return nil
}

// feed queues the pass's kernels for each batch of its set. The feeders fetch at once, and take turns to launch.
func (w *gpuWorker) feed(ctx context.Context, p *pass) error {
	batches := slices.DeleteFunc(slices.Clone(w.batches), func(b *deviceBatch) bool { return b.set != p.set })
	place := func(number, i int) gpu.Buffer { return cmp.Or(batches[i].home, w.feeders[number].slot) }
	fetch := func(number, i int) error {
		f, b := w.feeders[number], batches[i]
		if b.isLoaded {
			return nil
		}
		if err := cmp.Or(w.data.copyTo(f.host, b.blob), f.used.Wait()); err != nil {
			return err
		}
		b.isLoaded = b.home.Size > 0
		return w.device.Upload(place(number, i), f.host[:b.size], f.stream)
	}
	launch := func(number, i int) error {
		if err := w.launch(p, batches[i].batch, address(place(number, i))); err != nil || batches[i].isLoaded {
			return err
		}
		return w.feeders[number].used.Record(w.compute)
	}
	return parallel.Stream(ctx, len(w.feeders), len(batches),
		parallel.Step{Do: fetch}, parallel.Step{InOrder: true, Do: launch})
}

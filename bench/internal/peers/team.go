package peers

import (
	"bufio"
	"context"
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/gosz/gosz/codec"
)

// A call has hung if it takes longer than patience, and a second more for so many bytes. That is under a tenth of
// SPERR's rate at a tight bound.
var patience, slowestRate = 15 * time.Second, 500_000

// leastSlab is the fewest indices that a worker gets of the axis that is cut. Thin slabs would cost a peer its ratio.
const leastSlab = 16

// A team is a trip through workers. The libraries use one core, so each core takes a slab of the array.
type team struct {
	workers  []*worker
	resolved string
	decoded  bool
}

// probe returns an error if a worker cannot load a task's library.
func probe(t task) error {
	w := new(worker)
	defer w.stop()
	return w.start(context.Background(), t, nil)
}

func startTeam(job Job, t task, resolved string) (Trip, error) {
	shape := longAxes(job.Array.Shape)
	axis := slices.Index(shape, slices.Max(shape))
	count := max(min(job.Threads, shape[axis]/leastSlab), 1)
	all := &team{resolved: resolved}
	if count > 1 {
		all.resolved += fmt.Sprint(":slabs=", count)
	}
	t.Bound, t.Type = job.Abs, job.Array.Type
	for i := range count {
		from, to := i*shape[axis]/count, (i+1)*shape[axis]/count
		t.Shape = slices.Clone(shape)
		t.Shape[axis] = to - from
		pitch := shape[axis+1:].Len() * t.Type.Size()
		// runs returns the stretches of an array that make up the slab.
		runs := func(a codec.Array) (all [][]byte) {
			for block := range slices.Chunk(a.Data, shape[axis]*pitch) {
				all = append(all, block[from*pitch:to*pitch])
			}
			return all
		}
		w := &worker{decoded: runs(job.Decoded), size: t.Shape.Len() * t.Type.Size()}
		all.workers = append(all.workers, w)
		if err := w.start(job.Context, t, runs(job.Array)); err != nil {
			return nil, errors.Join(err, all.Close())
		}
	}
	return all, nil
}

// longAxes leaves out the extents of one, but keeps at least one axis.
func longAxes(shape codec.Shape) codec.Shape {
	if shape.Len() == 1 {
		return codec.Shape{1}
	}
	return slices.DeleteFunc(slices.Clone(shape), func(extent int) bool { return extent == 1 })
}

// ask has all the workers do something at once, and returns the sum of their sizes.
func (t *team) ask(what request) (total int, err error) {
	sizes, failures := make([]int, len(t.workers)), make([]error, len(t.workers))
	var all sync.WaitGroup
	for i, w := range t.workers {
		all.Go(func() { sizes[i], failures[i] = w.ask(what) })
	}
	all.Wait()
	for i, size := range sizes {
		if failures[i] != nil {
			t.decoded = false
			return 0, failures[i]
		}
		total += size
	}
	return total, nil
}

func (t *team) Compress() (int, error)    { return t.ask(compress) }
func (t *team) Resolved() (string, error) { return t.resolved, nil }

func (t *team) Decompress() error {
	t.decoded = true
	_, err := t.ask(decompress)
	return err
}

func (t *team) Close() (err error) {
	if t.decoded {
		_, err = t.ask(deliver)
	}
	for _, w := range t.workers {
		w.stop()
	}
	return err
}

// A worker is the bench's side of a process that [serve] runs in.
type worker struct {
	decoded [][]byte // where its slab goes
	size    int      // of the slab, in bytes

	process  *exec.Cmd // nil unless it has started
	requests *bufio.Writer
	answers  *bufio.Reader
	pipe     io.Closer // of the answers
	printed  head
}

func (w *worker) start(ctx context.Context, t task, slab [][]byte) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	process := exec.CommandContext(ctx, self)
	process.Env = append(os.Environ(), workerVariable+"=1", "OMP_NUM_THREADS=1")
	process.Stdout, process.Stderr, process.WaitDelay = &w.printed, &w.printed, time.Second
	requests, err := process.StdinPipe()
	if err != nil {
		return err
	}
	ours, theirs, err := os.Pipe()
	if err != nil {
		return err
	}
	process.ExtraFiles = []*os.File{theirs}
	if err := errors.Join(process.Start(), theirs.Close()); err != nil {
		return errors.Join(err, ours.Close())
	}
	w.process, w.pipe, w.requests, w.answers = process, ours, bufio.NewWriter(requests), bufio.NewReader(ours)
	_, err = w.exchange(func() error {
		for err = gob.NewEncoder(w.requests).Encode(t); err == nil && len(slab) > 0; slab = slab[1:] {
			_, err = w.requests.Write(slab[0])
		}
		return err
	})
	return err
}

func (w *worker) ask(what request) (size int, err error) {
	size, err = w.exchange(func() error { return w.requests.WriteByte(byte(what)) })
	for i := 0; what == deliver && err == nil && i < len(w.decoded); i++ {
		_, err = io.ReadFull(w.answers, w.decoded[i])
	}
	return size, err
}

// exchange sends something, and waits for the answer. If none comes, the error says how the worker ended.
func (w *worker) exchange(send func() error) (size int, err error) {
	limit := patience + time.Duration(w.size/slowestRate)*time.Second
	alarm := time.AfterFunc(limit, func() { _ = w.process.Process.Kill() }) // It may just have ended.
	if err = errors.Join(send(), w.requests.Flush()); err == nil {
		_, err = fmt.Fscanln(w.answers, &size)
	}
	if !alarm.Stop() {
		return 0, fmt.Errorf("it gave no answer in %v, and was stopped", limit)
	}
	if err == nil {
		return size, nil
	}
	_ = w.process.Wait() // The state says how it ended.
	// After the signal's name, Go's runtime prints registers and stacks.
	printed, _, _ := strings.Cut(string(w.printed), "\nPC=")
	printed = strings.Join(strings.Fields(printed), " ")
	if w.process.ProcessState.ExitCode() == refused {
		return 0, errors.New(printed)
	}
	return 0, errors.New(strings.TrimSpace(fmt.Sprintf("it crashed (%v) %s", w.process.ProcessState, printed)))
}

func (w *worker) stop() {
	if w.process != nil {
		// It holds nothing that could be lost, and may have ended already.
		_, _, _ = w.process.Process.Kill(), w.process.Wait(), w.pipe.Close()
	}
}

// A head keeps the start of what is written to it.
type head []byte

func (h *head) Write(text []byte) (int, error) {
	const most = 500
	*h = append(*h, text[:min(len(text), most-len(*h))]...)
	return len(text), nil
}

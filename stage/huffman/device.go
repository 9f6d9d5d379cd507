package huffman

import (
	_ "embed"
	"errors"

	"github.com/gosz/gosz/gpu"
	"github.com/gosz/gosz/internal/base/raw"
	"github.com/gosz/gosz/internal/stage/roles"
	"github.com/gosz/gosz/internal/stage/symbols"
	"github.com/gosz/gosz/stage/strips"
)

//go:embed huffman.fatbin.zst
var image []byte

var module = gpu.NewModule(image, "huffman.cu")

// The layout of Tables in book.cuh, in bytes, and the threads that work on one.
const (
	countsSize = 4 * symbols.Count
	storedAt   = 2*countsSize + 2<<maxLength
	tablesSize = (storedAt + 4*(3+bitmapWords+lengthWords) + 2*(symbols.Count+8) + 15) &^ 15
	threads    = symbols.Count / 2
)

// Tables keeps histograms, their books, and the tables that code with them in device memory.
// Its calls only queue work, except for [Tables.Book]. One goroutine at a time may use it.
type Tables struct {
	device    *gpu.Device
	model     Model
	memory    gpu.Buffer
	fit, load *gpu.Kernel
}

// OnDevice returns the tables for a number of books, whose counts are zero.
func (m Model) OnDevice(device *gpu.Device, books int) (*Tables, error) {
	found, err := device.Kernels(module, "codebook", "huffman_fit", "huffman_load")
	if err != nil {
		return nil, err
	}
	if err := errors.Join(found[0].StartEarly(), found[1].StartEarly()); err != nil {
		return nil, err
	}
	memory, err := device.AllocWith(nil, books*tablesSize)
	if err != nil {
		return nil, err
	}
	return &Tables{device, m, memory, found[0], found[1]}, nil
}

// NewTables is [Model.OnDevice] for a pipeline.
func (f Fitter) NewTables(device *gpu.Device, count int) (roles.Tables, error) {
	tables, err := f.Model.OnDevice(device, count)
	if err != nil {
		return nil, err
	}
	return tables, nil
}

// Memory returns all of the tables, for kernels that include coder.cuh.
func (t *Tables) Memory() gpu.Buffer { return t.memory }

// Stored returns the address of the first book as a pipeline's kernels take it, and the bytes from each to the next.
func (t *Tables) Stored() (first gpu.Ptr, stride int) { return t.memory.Ptr + storedAt, tablesSize }

// Workspace returns the bytes of device memory held.
func (t *Tables) Workspace() int { return t.memory.Size }

// Counts returns the first book's histogram.
func (t *Tables) Counts() gpu.Buffer { return t.memory.Slice(0, countsSize) }

// Fit queues [Model.Fit] for each book, and then clears the counts. After it, the tables can encode.
// With either route, a row of blocks tries each.
func (t *Tables) Fit(s gpu.Stream) error {
	return t.fit.LaunchRows(s, t.memory.Size/tablesSize, max(int(t.model.Route), 1), threads, uint64(t.memory.Ptr),
		uint64(t.model.Radius), uint64(t.model.Route))
}

// Load queues readBook for books that follow one another from the start of src. `ends` points to where each ends,
// in words, as 32-bit numbers. After it, the tables can decode. If a book is not well formed, or has runs against
// the model, every strip that it decodes is reported as damaged.
func (t *Tables) Load(src gpu.Buffer, ends gpu.Ptr, s gpu.Stream) error {
	return t.launchLoad(t.memory.Size/tablesSize, src, ends, s)
}

// LoadOwn queues Load for the first book that Fit made.
func (t *Tables) LoadOwn(s gpu.Stream) error {
	return t.launchLoad(1, t.memory.Slice(storedAt+8, tablesSize), t.memory.Ptr+storedAt+4, s)
}

func (t *Tables) launchLoad(books int, src gpu.Buffer, ends gpu.Ptr, s gpu.Stream) error {
	return t.load.Launch(s, books, threads, uint64(t.memory.Ptr), uint64(src.Ptr), uint64(src.Size/4), uint64(ends),
		uint64(t.model.Route))
}

// Book waits for the stream, and returns the first book that Fit made.
func (t *Tables) Book(s gpu.Stream) (Book, error) {
	words := make([]uint32, (tablesSize-storedAt)/4)
	if err := t.device.Download(raw.View[byte](words), t.memory.Slice(storedAt, tablesSize), s); err != nil {
		return Book{}, err
	}
	book, ok := readBook(words[2:][:words[1]])
	if !ok {
		return Book{}, errors.New("no book has been fitted")
	}
	return book, nil
}

// Kernels returns kernels that code n values with the first book, as a [Coder] does.
func (t *Tables) Kernels(n int) (*strips.DeviceCoder, error) {
	return strips.NewDeviceCoder(t.device, module, "huffman", n, uint64(t.memory.Ptr))
}

// Close frees the tables.
func (t *Tables) Close() error { return t.device.Free(t.memory) }

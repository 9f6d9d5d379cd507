package peers

import (
	"bufio"
	"bytes"
	"encoding/gob"
	"fmt"
	"io"
	"os"

	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/internal/files/hdf5"
)

// A fault in C ends a Go program, and a call that hangs cannot be stopped. So a peer's library runs in workers: copies
// of this program that hold the array in memory, and make a call when they are told to. This file is a worker's side.
//
// A worker reads a task, its array's bytes, and then requests. It answers the task and each request with a line that
// has a size. On a failure it prints the reason and ends.

// workerVariable is set in the environment of a worker.
const workerVariable = "GOSZ_BENCH_WORKER"

// answersFile is the descriptor after standard error. A library may print to standard output.
const answersFile = 3

// refused is the status of a worker whose library has returned an error.
const refused = 3

// The check stands here, so that any program that runs a bench can be its own worker.
func init() {
	if os.Getenv(workerVariable) != "" {
		answers := os.NewFile(answersFile, "answers")
		_, _ = fmt.Fprintln(os.Stderr, serve(bufio.NewReader(os.Stdin), answers)) // The status shows it too.
		os.Exit(refused)
	}
}

// A task is a worker's part of a job.
type task struct {
	Filter      hdf5.Filter // with no ID for libzfp
	StackedAxes int         // so many of the slowest axes have an extent of one in a chunk
	Bound       float64
	Type        codec.Type
	Shape       codec.Shape // empty if the worker is only to load the library
}

type request byte

const (
	compress request = iota
	decompress
	deliver // the decoded values follow the answer
)

// A libraryTrip is the part of a [Trip] that runs in a worker. It lasts as long as the process.
type libraryTrip interface {
	Compress() (size int, err error)
	Decompress() error
}

// serve returns the first failure, which ends the worker.
func serve(in *bufio.Reader, out io.Writer) error {
	trip, decoded, err := prepare(in)
	if err != nil {
		return err
	}
	// The pipe's end stops a worker even in a call that hangs, so that none outlives a bench that was killed.
	requests := make(chan request)
	go func() {
		for {
			next, err := in.ReadByte()
			if err != nil {
				os.Exit(0)
			}
			requests <- request(next)
		}
	}()
	_, err = fmt.Fprintln(out, 0)
	for err == nil {
		next, size := <-requests, 0
		switch next {
		case compress:
			size, err = trip.Compress()
		case decompress:
			err = trip.Decompress()
		}
		if err == nil {
			_, err = fmt.Fprintln(out, size)
		}
		if err == nil && next == deliver {
			_, err = out.Write(decoded)
		}
	}
	return err
}

func prepare(in *bufio.Reader) (trip libraryTrip, decoded []byte, err error) {
	var t task
	if err := gob.NewDecoder(in).Decode(&t); err != nil {
		return nil, nil, err
	}
	load, open := loadZFP, newZFPTrip
	if t.Filter.ID != 0 {
		load, open = func() error { return hdf5.LoadPlugin(t.Filter.ID) }, newFilterTrip
	}
	if err := load(); err != nil || len(t.Shape) == 0 {
		return nil, nil, err
	}
	a := codec.NewArray(t.Type, t.Shape)
	if _, err := io.ReadFull(in, a.Data); err != nil {
		return nil, nil, err
	}
	decoded = bytes.Repeat([]byte{NaNByte}, len(a.Data))
	trip, err = open(t, a, codec.Array{Type: t.Type, Shape: t.Shape, Data: decoded})
	return trip, decoded, err
}

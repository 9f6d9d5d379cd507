// Package peers runs other projects' compressors for a benchmark: libraries, HDF5 filter plug-ins and programs.
package peers

import (
	"context"
	"errors"
	"fmt"

	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/gpu"
)

// A Trip takes one array in and out, between buffers that stay. Its calls wait for their work.
type Trip interface {
	Compress() (size int, err error)
	Decompress() error

	// Resolved names what Compress ran, with every option.
	Resolved() (string, error)

	// Close also delivers the decoded values, if they were made elsewhere.
	Close() error
}

// NaNByte makes a NaN of either type. It fills an output first, so that a value that is not written shows.
const NaNByte = 0xff

// A Job is what a trip is to do.
type Job struct {
	Context        context.Context
	Array, Decoded codec.Array
	Abs, Rel       float64 // the bound, in the data's units and as a share of the range
	Threads        int

	// For a peer on the GPU, which takes only the type and the shape from Array.
	Device                         *gpu.Device
	ArrayOnDevice, DecodedOnDevice gpu.Ptr
}

// A Kind says how a peer runs.
type Kind int

// The kinds of peer.
const (
	OnCPU   Kind = iota // a library, in worker processes
	OnGPU               // a library, in this process
	Program             // commands, on files
)

// A Peer is another project's compressor.
type Peer struct {
	Name string
	Kind Kind
	Load func() error // says why the peer is not installed
	Open func(Job) (Trip, error)
}

// Known are the peers that have a name of their own.
var Known = []*Peer{
	{Name: "zfp", Load: func() error { return probe(task{}) }, Open: openZFP},
	sz3.peer(),
	sperr.peer(),
	bitcompPeer("bitcomp", bitcompDefault),
	bitcompPeer("bitcomp-sparse", bitcompSparse),
}

// check returns an error unless a library can take the job.
func (j Job) check(name string) error {
	if a := j.Array; a.Type != codec.Float32 && a.Type != codec.Float64 || a.Shape.Len() == 0 {
		return fmt.Errorf("%s takes f32 and f64 arrays that are not empty", name)
	}
	if j.Abs == 0 {
		return errors.New(name + " takes a bound that is not zero")
	}
	return nil
}

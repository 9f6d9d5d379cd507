// Package peers calls other projects' compressors, where their libraries are installed, so that a benchmark can time
// them in its own process.
package peers

import (
	"fmt"

	"github.com/gosz/gosz/codec"
)

// A Trip takes one array in and out, between buffers that stay. Its calls wait for their work.
type Trip interface {
	Compress() (size int, err error)
	Decompress() error
	Close() error
}

func checkArray(name string, a codec.Array) error {
	if a.Type != codec.Float32 && a.Type != codec.Float64 || a.Shape.Len() == 0 {
		return fmt.Errorf("%s takes f32 and f64 arrays that are not empty", name)
	}
	return nil
}

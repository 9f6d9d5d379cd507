// Command ondevice compresses an array that is already in a GPU's memory, and decodes it there.
package main

import (
	"errors"
	"fmt"
	"io"
	"log"
	"math"
	"os"

	"github.com/gosz/gosz"
	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/gpu"
)

func main() {
	device, err := gpu.Open(0)
	if err == nil {
		err = run(os.Stdout, device)
	}
	if err != nil {
		log.Fatal(err)
	}
}

func run(w io.Writer, device *gpu.Device) (err error) {
	// This stands in for your own memory and stream: gpu.Buffer{Ptr: gpu.Ptr(address), Size: bytes} and
	// gpu.StreamOf(handle).
	var stream gpu.Stream
	shape := gosz.Shape{16, 64, 64}
	values := make([]float32, shape.Len())
	for i := range values {
		values[i] = float32(math.Sin(float64(i%64)/9) * math.Cos(float64(i/64)/40))
	}
	array, err := device.AllocWith(codec.ArrayOf(values, shape).Data, 4*len(values))
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, device.Free(array)) }()

	// A plan holds the workspace, so keep it for all the arrays of this shape.
	plan, err := gosz.NewPlan[float32](device, shape, gosz.Abs(1e-3), gosz.WithCodec("cuszp"))
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, plan.Close()) }()
	frame, err := device.Alloc(plan.MaxFrameSize())
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, device.Free(frame)) }()

	size, err := plan.Compress(frame, array, stream)
	if err != nil {
		return err
	}
	if err := plan.Decompress(array, frame.Slice(0, size), stream); err != nil {
		return err
	}
	_, err = fmt.Fprintf(w, "%d bytes became %d\n", array.Size, size)
	return err
}

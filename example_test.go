package gosz_test

import (
	"fmt"
	"log"
	"math"

	"github.com/gosz/gosz"
	"github.com/gosz/gosz/gpu"
)

func Example() {
	values := make([]float32, 200*300)
	for i := range values {
		values[i] = float32(math.Sin(float64(i/300)/20) + math.Cos(float64(i%300)/30))
	}

	data, err := gosz.Compress(nil, values, gosz.Shape{200, 300}, gosz.Abs(1e-3), gosz.WithCodec("cuSZp"))
	if err != nil {
		log.Fatal(err)
	}
	decoded, shape, err := gosz.Decompress[float32](nil, data)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(shape, math.Abs(float64(decoded[1234]-values[1234])) <= 1e-3)
	// Output: 200x300 true
}

func ExampleNewPlan() {
	check := func(err error) {
		if err != nil {
			log.Fatal(err)
		}
	}
	device, err := gpu.Open(0)
	check(err)
	plan, err := gosz.NewPlan[float32](device, gosz.Shape{512, 512, 512}, gosz.Rel(1e-3))
	check(err)

	// Memory and streams of your own work too: gpu.Buffer{Ptr: gpu.Ptr(address), Size: bytes} and gpu.StreamOf(handle).
	var stream gpu.Stream
	array, err := device.AllocWith(nil, plan.ArraySize())
	check(err)
	frame, err := device.Alloc(plan.MaxFrameSize())
	check(err)

	size, err := plan.Compress(frame, array, stream)
	check(err)
	check(plan.Decompress(array, frame.Slice(0, size), stream))

	check(device.Free(array))
	check(device.Free(frame))
	check(plan.Close())
}

package gosz_test

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"log"
	"math"
	"slices"

	"github.com/gosz/gosz"
	"github.com/gosz/gosz/codec"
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

// check stands for a program's own handling of errors.
func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

// counting returns the values 0, 1, 2 and so on.
func counting(n int) []float32 {
	values := make([]float32, n)
	for i := range values {
		values[i] = float32(i)
	}
	return values
}

func ExampleLookup() {
	c, err := gosz.Lookup("cuSZ+")
	check(err)
	fmt.Println(c.Info().Name, slices.Contains(gosz.Names(), c.Info().Name))
	// Output: cuszplus true
}

func ExampleCompress_missingValues() {
	values := []float32{271.3, -8888, 272.9, 273.4}
	data, err := gosz.Compress(nil, values, gosz.Shape{4}, gosz.Abs(0.5), gosz.WithFill(-8888))
	check(err)
	decoded, _, err := gosz.Decompress[float32](nil, data)
	check(err)
	fmt.Println(decoded[:3])
	// Output: [271.3 -8888 272.9]
}

func ExamplePwRel() {
	data, err := gosz.Compress(nil, []float64{0, 1e-12, 3, 5e9}, gosz.Shape{4}, gosz.PwRel(1e-3))
	check(err)
	decoded, _, err := gosz.Decompress[float64](nil, data)
	check(err)
	fmt.Printf("%.2g\n", decoded)
	// Output: [0 1e-12 3 5e+09]
}

func ExampleInspect() {
	data, err := gosz.Compress(nil, counting(1001), gosz.Shape{1001}, gosz.Rel(1e-2),
		gosz.WithCodec("fzgpu"), gosz.WithMetadata(map[string]string{"units": "K"}))
	check(err)
	info, err := gosz.Inspect(data)
	check(err)
	fmt.Printf("%v %.3g %s\n", info.Shape, info.AbsBound, info.Metadata["units"])
	// Output: 1001 10 K
}

func ExampleNewWriter() {
	var file bytes.Buffer
	w, err := gosz.NewWriter(&file, codec.Float32, gosz.Shape{3, 4}, gosz.Abs(0.5))
	check(err)
	for range 3 {
		check(binary.Write(w, binary.LittleEndian, counting(4)))
	}
	check(w.Close())

	r, err := gosz.NewReader(&file)
	check(err)
	row := make([]float32, 4)
	check(binary.Read(r, binary.LittleEndian, row))
	check(r.Close())
	fmt.Println(r.Shape, row)
	// Output: 3x4 [0 1 2 3]
}

func ExampleOpen() {
	data, err := gosz.Compress(nil, counting(100), gosz.Shape{10, 10}, gosz.Abs(0.5))
	check(err)
	f, err := gosz.Open(bytes.NewReader(data), int64(len(data)))
	check(err)
	region, err := codec.ParseRegion("4:6,0:2", f.Shape)
	check(err)
	part, err := f.ReadRegion(region)
	check(err)
	fmt.Println(codec.Values[float32](part))
	// Output: [40 41 50 51]
}

func ExampleNewPlan() {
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

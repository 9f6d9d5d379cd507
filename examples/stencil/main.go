// Command stencil smooths a grid with a 25-point stencil, in float32 and in float64. It runs out of core with and
// without compression, under a cap on device memory, and checks both against a run that holds the whole grid on the
// GPU.
package main

import (
	"context"
	_ "embed"
	"errors"
	"flag"
	"fmt"
	"io"
	"log"
	"math"
	"os"
	"time"

	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/gpu"
	"github.com/gosz/gosz/stencil"
)

//go:embed star.fatbin.zst
var image []byte

var module = gpu.NewModule(image, "star.cu")

func main() {
	c := stencil.Config{Radius: 4}
	side, steps, mebibytes := flag.Int("side", 1024, "the extent along y and x"), flag.Int("steps", 48, "time steps"),
		flag.Int("memory", 2048, "the cap, in MiB")
	gibibytes := flag.Int("size", 8, "of the grid, in GiB")
	flag.IntVar(&c.Block, "block", 3, "steps a visit")
	flag.StringVar(&c.Codec, "codec", "cuszp", "the codec's name")
	flag.Float64Var(&c.Bound, "abs", 1e-4, "the error bound of each visit; the values lie within ±2")
	flag.Parse()
	device, err := gpu.Open(0)
	c.DeviceMemory = *mebibytes << 20
	if err == nil {
		c.Shape = codec.Shape{*gibibytes << 30 / 4 / max(*side**side, 1), *side, *side}
		err = run[float32](os.Stdout, device, c, *steps)
	}
	if err == nil {
		c.Shape = codec.Shape{c.Shape[0] / 2, *side, *side}
		err = run[float64](os.Stdout, device, c, *steps)
	}
	if err != nil {
		log.Fatal(err)
	}
}

// waves sets planes to their first values.
func waves[T codec.Float](planes codec.Array, first int) error {
	values, ny, nx := codec.Values[T](planes), planes.Shape[1], planes.Shape[2]
	long, short := make([]float64, nx), make([]float64, nx)
	for x := range nx {
		long[x], short[x] = math.Sin(float64(x)/41), math.Sin(float64(x)/7)
	}
	for row := range planes.Shape[0] * ny {
		z, y := float64(first+row/ny), float64(row%ny)
		a, b, c := math.Cos(y/53+z/67), 0.3*math.Sin(y/11-z/13), 0.7*math.Sin(z/29+y/97)
		for x := range nx {
			values[row*nx+x] = T(a*long[x] + b*short[x] + c)
		}
	}
	return nil
}

func run[T codec.Float](w io.Writer, device *gpu.Device, c stencil.Config, steps int) (err error) {
	c.Type = codec.TypeOf[T]()
	star, err := device.Kernel(module, "star_"+c.Type.String())
	if err != nil {
		return err
	}
	nz, ny, nx := c.Shape[0], c.Shape[1], c.Shape[2]
	kernel := func(dst, src gpu.Ptr, first, count int, s gpu.Stream) error {
		blocks := (nx + 31) / 32 * ((ny + 7) / 8) * ((count + 31) / 32)
		return star.Launch(s, blocks, 256, uint64(dst), uint64(src), uint64(first), uint64(count), uint64(nz),
			uint64(ny), uint64(nx))
	}
	size := c.Shape.Len() * c.Type.Size()
	memory, err := device.Alloc(2 * size)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, device.Free(memory)) }()
	want, err := inCore[T](device, [2]gpu.Buffer{
		memory.Slice(0, size), memory.Slice(size, 2*size),
	}, c.Shape, steps, kernel)
	if err != nil {
		return err
	}
	var plain time.Duration
	for _, c.Codec = range []string{"", c.Codec} {
		r, err := outOfCore[T](device, c, steps, kernel, want)
		if err != nil {
			return err
		}
		if c.Codec == "" {
			plain = r.time
		}
		_, err = fmt.Fprintf(w,
			"%v %v, %d steps, codec %q: %.3f s (%.2fx), host %d MiB, device %d MiB, "+
				"largest error %.3g of at most %.3g\n",
			c.Shape, c.Type, steps, c.Codec, r.time.Seconds(), plain.Seconds()/r.time.Seconds(), r.host>>20,
			r.device>>20, r.largest, r.allowed)
		if err != nil || !(r.largest <= r.allowed) {
			return errors.Join(err, errors.New("the grid differs from that of the in-core run"))
		}
	}
	return nil
}

// inCore returns the level that has the result.
func inCore[T codec.Float](
	device *gpu.Device, levels [2]gpu.Buffer, shape codec.Shape, steps int, kernel stencil.Kernel,
) (_ gpu.Buffer, err error) {
	plane := codec.NewArray(codec.TypeOf[T](), codec.Shape{1, shape[1], shape[2]})
	for z := 0; z < shape[0] && err == nil; z++ {
		err = errors.Join(waves[T](plane, z),
			device.Upload(levels[0].Slice(z*len(plane.Data), levels[0].Size), plane.Data, gpu.Stream{}))
	}
	for step := 0; step < steps && err == nil; step++ {
		err = kernel(levels[1-step%2].Ptr, levels[step%2].Ptr, 0, shape[0], gpu.Stream{})
	}
	return levels[steps%2], errors.Join(err, device.Synchronize(gpu.Stream{}))
}

type result struct {
	time             time.Duration
	host, device     int
	largest, allowed float64
}

func outOfCore[T codec.Float](
	device *gpu.Device, c stencil.Config, steps int, kernel stencil.Kernel, want gpu.Buffer,
) (r result, err error) {
	grid, err := stencil.New(device, c, waves[T])
	if err != nil {
		return r, err
	}
	defer func() { err = errors.Join(err, grid.Close()) }()
	start := time.Now()
	if err := grid.Advance(context.Background(), steps, kernel); err != nil {
		return r, err
	}
	r = result{time: time.Since(start), host: grid.HostBytes(), device: grid.DeviceBytes(), allowed: grid.ErrorBound()}
	var exact []T
	err = grid.Read(func(planes codec.Array, first int) error {
		values := codec.Values[T](planes)
		exact = append(exact[:0], values...)
		err := device.Download(codec.ArrayOf(exact, nil).Data,
			want.Slice(first*len(planes.Data)/planes.Shape[0], want.Size), gpu.Stream{})
		for i, x := range values {
			if miss := math.Abs(float64(x - exact[i])); !(miss <= r.largest) && r.largest == r.largest {
				r.largest = miss
			}
		}
		return err
	})
	return r, err
}

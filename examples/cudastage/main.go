// Command cudastage adds a predictor that has a CUDA kernel, and compares it with Lorenzo's in a table and in
// report.html.
//
// In a module of your own, build the kernels with nvcc and embed slope.fatbin:
//
//	nvcc -fatbin -std=c++17 -fmad=false -arch=sm_90 -I "$(go list -m -f '{{.Dir}}' github.com/gosz/gosz)" slope.cu
package main

import (
	"context"
	_ "embed"
	"errors"
	"log"
	"os"

	"github.com/gosz/gosz"
	"github.com/gosz/gosz/bench"
	"github.com/gosz/gosz/bench/report"
	"github.com/gosz/gosz/gpu"
	"github.com/gosz/gosz/pipeline"
)

//go:embed slope.fatbin.zst
var kernels []byte

// slope extends the row's last two values, and adds what the same guess missed by in the row above.
// It is the kernel's twin, which lets a machine without a GPU open the archives.
func slope(n pipeline.Neighbours) int32 {
	alongX := func(dy int) int32 { return 2*n.At(1, dy, 0) - n.At(2, dy, 0) }
	return alongX(0) + n.At(0, 1, 0) - alongX(1)
}

func init() {
	pipeline.Register(pipeline.Stage{
		Name: "slope", Summary: "second differences along x, and first along y",
		Predictor: pipeline.Predict(slope), Module: gpu.NewModule(kernels, "slope.cu"),
	})
}

func main() {
	devices, err := gosz.Auto().Open()
	if err != nil {
		log.Fatal(err)
	}
	results, err := bench.Run(context.Background(), bench.Config{
		Fields:  bench.Synthetic(len(devices) > 0),
		Codecs:  []string{"slope+bitpack", "lorenzo+bitpack"},
		Bounds:  []gosz.Bound{gosz.Rel(1e-5)},
		Devices: devices,
	})
	if err != nil {
		log.Fatal(err)
	}
	page, err := os.Create("report.html")
	if err == nil {
		err = errors.Join(results.WriteTable(os.Stdout), report.WriteHTML(page, results), page.Close())
	}
	if err != nil {
		log.Fatal(err)
	}
}

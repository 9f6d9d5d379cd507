// Command predictor adds a predictor in plain Go, and compares it with Lorenzo's in a table and in report.html.
// On a GPU the other stages of its chain still run there.
package main

import (
	"context"
	"errors"
	"log"
	"os"

	"github.com/gosz/gosz"
	"github.com/gosz/gosz/bench"
	"github.com/gosz/gosz/bench/report"
	"github.com/gosz/gosz/pipeline"
)

// median is the edge-detecting predictor of JPEG-LS.
func median(n pipeline.Neighbours) int32 {
	left, above, corner := n.At(1, 0, 0), n.At(0, 1, 0), n.At(1, 1, 0)
	return max(min(left, above), min(max(left, above), left+above-corner))
}

func init() {
	pipeline.Register(pipeline.Stage{
		Name: "median", Summary: "the predictor of JPEG-LS", Predictor: pipeline.Predict(median),
	})
}

func main() {
	devices, err := gosz.Auto().Open()
	if err != nil {
		log.Fatal(err)
	}
	results, err := bench.Run(context.Background(), bench.Config{
		Fields:  bench.Synthetic(len(devices) > 0),
		Codecs:  []string{"median+huffman", "lorenzo+huffman"},
		Bounds:  []gosz.Bound{gosz.Rel(1e-3)},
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

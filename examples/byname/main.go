// Command byname compresses one array with each codec that its arguments name, such as cuSZ+ or lorenzo+rle+huffman.
package main

import (
	"fmt"
	"log"
	"math"
	"os"

	"github.com/gosz/gosz"
)

func main() {
	names := os.Args[1:]
	if len(names) == 0 {
		names = gosz.Names()
	}
	if err := run(names); err != nil {
		log.Fatal(err)
	}
}

func run(names []string) error {
	shape := gosz.Shape{200, 300}
	values := make([]float32, shape.Len())
	for i := range values {
		values[i] = float32(math.Sin(float64(i/300)/20) + math.Cos(float64(i%300)/30))
	}
	for _, name := range names {
		data, err := gosz.Compress(nil, values, shape, gosz.Abs(1e-3), gosz.WithCodec(name))
		if err != nil {
			return err
		}
		// The archive names its codec, so decoding needs no option.
		decoded, _, err := gosz.Decompress[float32](nil, data)
		if err != nil {
			return err
		}
		largest := 0.0
		for i, x := range values {
			largest = max(largest, math.Abs(float64(x-decoded[i])))
		}
		fmt.Printf("%s: ratio %.0f, largest error %.4f\n", name, float64(4*len(values))/float64(len(data)), largest)
	}
	return nil
}

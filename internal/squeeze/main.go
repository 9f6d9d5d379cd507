// Command squeeze compresses a module of kernels for embedding: squeeze IN OUT.
// zstd over all architectures at once takes half the space of nvcc's own compression, and any driver can load the result.
package main

import (
	"log"
	"os"

	"github.com/klauspost/compress/zstd"
)

func main() {
	if len(os.Args) != 3 {
		log.Fatal("usage: squeeze IN OUT")
	}
	image, err := os.ReadFile(os.Args[1])
	if err != nil {
		log.Fatal(err)
	}
	encoder, err := zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedBestCompression))
	if err != nil {
		log.Fatal(err)
	}
	if err := os.WriteFile(os.Args[2], encoder.EncodeAll(image, nil), 0o644); err != nil {
		log.Fatal(err)
	}
}

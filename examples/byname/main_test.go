package main

import "fmt"

func Example() {
	fmt.Println(run([]string{"cuSZp", "lorenzo+rle+huffman", "zstd"}))
	// Output:
	// cuSZp: ratio 12, largest error 0.0010
	// lorenzo+rle+huffman: ratio 21, largest error 0.0010
	// zstd: ratio 1, largest error 0.0000
	// <nil>
}

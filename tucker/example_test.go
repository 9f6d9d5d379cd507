package tucker_test

import (
	"context"
	"fmt"
	"log"
	"strings"

	"github.com/gosz/gosz"
	"github.com/gosz/gosz/tucker"
)

func Example() {
	// A multiplication table that lacks its last cell.
	text := strings.NewReader("1 1 1\n1 2 2\n1 3 3\n2 1 2\n2 2 4\n2 3 6\n3 1 3\n3 2 6\n")
	options := tucker.Defaults()
	options.Ranks, options.Device = []int{1}, gosz.CPU()
	result, err := tucker.Decompose(context.Background(), tucker.Text(text, 0), options)
	if err != nil {
		log.Fatal(err)
	}
	values, err := result.At([][]int{{2}, {2}})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%.1f\n", values[0])
	// Output: 9.0
}

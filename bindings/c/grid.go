package main

// #include "private.h"
import "C"

import (
	"encoding/json"
	"fmt"
	"unsafe"

	"github.com/gosz/gosz/internal/files/cf"
)

//export goszFindGrid
func goszFindGrid(m *C.messages, isGrid *C.int, count C.size_t, variables *C.char) C.int {
	return guard(m, func() error {
		var all []cf.Variable
		if err := json.Unmarshal([]byte(C.GoString(variables)), &all); err != nil {
			return err
		}
		if len(all) != asInt(count) {
			return fmt.Errorf("%d variables are described, not %d", len(all), count)
		}
		grid := map[string]C.int{}
		for _, path := range cf.Grid(all) {
			grid[path] = 1
		}
		answers := unsafe.Slice(isGrid, len(all))
		for i, v := range all {
			answers[i] = grid[v.Path]
		}
		return nil
	})
}

package main

// #include "private.h"
import "C"

import (
	"cmp"
	"encoding/json"
	"unsafe"

	"github.com/gosz/gosz"
	"github.com/gosz/gosz/tucker"
)

//export goszTucker
func goszTucker(m *C.messages, indices *C.int64_t, order, count C.size_t, values *C.double, options *C.char,
	listener C.gosz_tucker_listener, stop *C.int32_t,
) C.int {
	return guard(m, func() (err error) {
		o := struct {
			tucker.Options
			DeviceName string
		}{Options: tucker.Defaults()}
		if err := json.Unmarshal([]byte(C.GoString(options)), &o); err != nil {
			return err
		}
		if o.Device, err = gosz.ParseDevice(cmp.Or(o.DeviceName, "auto")); err != nil {
			return err
		}
		var untold error
		tell := func(kind string, content any, array []float64) {
			event, err := json.Marshal(map[string]any{kind: content})
			untold = cmp.Or(untold, err)
			if err == nil {
				text := append(event, 0)
				C.tell_listener(listener, (*C.char)(unsafe.Pointer(&text[0])), (*C.double)(unsafe.SliceData(array)))
			}
		}
		o.Progress = func(it tucker.Iteration) { tell("iteration", it, nil) }
		o.Notice = func(text string) { tell("notice", text, nil) }

		ctx, done := watch((*int32)(stop))
		defer done()
		tensor := tucker.Entries(indexRows(indices, order, count), unsafe.Slice((*float64)(values), count))
		result, err := tucker.Decompose(ctx, tensor, o.Options)
		if err != nil {
			return err
		}
		tell("shape", result.Ranks, result.Core)
		for mode, factor := range result.Factors {
			tell("shape", []int{result.Shape[mode], result.Ranks[mode]}, factor)
		}
		tell("converged", result.Converged, nil)
		return untold
	})
}

//export goszTuckerAt
func goszTuckerAt(m *C.messages, values *C.double, indices *C.int64_t, order, count C.size_t, arrays **C.double,
	sizes *C.int64_t,
) C.int {
	return guard(m, func() error {
		extents, starts := indexRows(sizes, 2, order), unsafe.Slice(arrays, order+1)
		model, cells := tucker.Model{Shape: extents[0], Ranks: extents[1]}, 1
		for mode, rank := range model.Ranks {
			model.Factors = append(model.Factors, unsafe.Slice((*float64)(starts[mode+1]), model.Shape[mode]*rank))
			cells *= rank
		}
		model.Core = unsafe.Slice((*float64)(starts[0]), cells)
		found, err := model.At(indexRows(indices, order, count))
		copy(unsafe.Slice((*float64)(values), count), found)
		return err
	})
}

func indexRows(p *C.int64_t, count, length C.size_t) [][]int {
	all, rows := unsafe.Slice((*int)(unsafe.Pointer(p)), count*length), make([][]int, count)
	for i := range rows {
		rows[i] = all[i*int(length):][:length]
	}
	return rows
}

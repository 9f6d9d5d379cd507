package main

// #include "private.h"
import "C"

import "github.com/gosz/gosz/internal/base/dynlib"

//export goszFindSymbol
func goszFindSymbol(m *C.messages, address *C.uintptr_t, path, name *C.char) C.int {
	return guard(m, func() error {
		library, err := dynlib.Open(C.GoString(path))
		if err != nil {
			return err
		}
		found, err := dynlib.Symbol(library, C.GoString(name))
		*address = C.uintptr_t(found)
		return err
	})
}

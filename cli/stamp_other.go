//go:build !(linux || darwin)

package cli

import "os"

func writeStamp(*os.File, string) {}

func readStamp(string) string { return "" }

//go:build !linux

package cli

import (
	"errors"
	"os"
)

// Only Linux can make a file that has no name, and name it later.

func createUnnamed(string) (*os.File, error) { return nil, errors.ErrUnsupported }

func linkUnnamed(_, _ string) error { return errors.ErrUnsupported }

// Package damage holds the error that users know as codec.ErrCorrupt, for the packages that codec itself imports.
package damage

import (
	"errors"
	"fmt"
)

// Err means that compressed data is damaged, cut short, or not ours.
var Err = errors.New("damaged data")

// Errorf returns an error that wraps [Err], and says what is wrong.
func Errorf(format string, args ...any) error {
	return fmt.Errorf("%w: %w", Err, fmt.Errorf(format, args...))
}

// ErrShortBuffer is codec.ErrShortBuffer, for the packages below that one.
var ErrShortBuffer = errors.New("buffer too small")

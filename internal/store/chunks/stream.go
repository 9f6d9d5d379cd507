package chunks

import (
	"fmt"
	"io"

	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/internal/store/analysis"
)

// CompressStream prepares an archive of values that can be read only once, and returns the function that writes it.
// The caller must call that, once. It closes the pipe with its error.
func CompressStream(job codec.Job, config *Config) (func(w io.Writer, values *io.PipeReader) (Info, error), error) {
	c := newCompression(job, config)
	if err := c.start(1); err != nil {
		return nil, err
	}
	return func(w io.Writer, values *io.PipeReader) (Info, error) {
		read := c.reading(func(data []byte, offset int) error {
			n, err := c.readStream(values, data, offset)
			if err != nil {
				values.CloseWithError(err)
			}
			return c.describeEnd(offset+n, err)
		})
		info, err := c.writeAndDescribe(w, analysis.NewTally(c.job).Report(), step{true, read})
		c.close(&err)
		values.CloseWithError(err)
		return info, err
	}, nil
}

func (c *compression) readStream(values io.Reader, data []byte, offset int) (int, error) {
	n, err := io.ReadFull(values, data)
	// The last chunk waits for the end, so that too long an input leaves no archive that looks whole.
	if err == nil && offset+n == c.header.ArraySize() {
		if extra, _ := io.ReadFull(values, make([]byte, 1)); extra > 0 {
			err = fmt.Errorf("the input has more than the %d bytes that %v %v values need",
				offset+n, c.header.Shape, c.header.Type)
		}
	}
	return n, err
}

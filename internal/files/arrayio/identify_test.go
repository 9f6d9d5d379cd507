package arrayio

import (
	"bytes"
	"encoding/binary"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/gosz/gosz/codec"
)

func TestAFileWithAHeaderDoesNotPassForRawValues(t *testing.T) {
	tensors := func(header string) string {
		return string(binary.LittleEndian.AppendUint64(nil, uint64(len(header)))) + header
	}
	for start, format := range map[string]string{
		tensors(`{"w":{"dtype":"U8","shape":[9],"data_offsets":[0,9]}}`):                    "a safetensors file",
		tensors("{\n \"a.b\": {\n  \"shape\": [9], \"dtype\": \"U8\"}}"):                    "a safetensors file",
		tensors(`{"__metadata__":{"format":"pt"},"w":{"dtype":"U8","data_offsets":[0,9]}}`): "a safetensors file",
		"GGUF\x03\x00\x00\x00": "a GGUF file",
		"NRRD0004\n":           "an NRRD file",
		tensors(`{"`):          "",
	} {
		data := append([]byte(start), make([]byte, 256-len(start))...)
		_, err := OpenReader("weights.bin", bytes.NewReader(data), Hint{Type: codec.Uint8, Shape: codec.Shape{256}})
		if format == "" {
			assert.NoError(t, err)
		} else {
			assert.ErrorContains(t, err, "is "+format)
		}
	}
}

package tucker

import (
	"errors"
	"fmt"
	"os"
	"sync"
)

// A store keeps bytes in memory up to its limit, and the rest in a spill file. It is safe for concurrent use.
type store struct {
	folder string

	mu      sync.Mutex
	room    int // the bytes that memory may still take
	file    *os.File
	isNamed bool
	end     int64
}

// A blob is bytes in a store.
type blob struct {
	kept   []byte // nil if they are in the file
	offset int64
	size   int
}

// put stores data. If the blob keeps it, the caller must not change it.
func (s *store) put(data []byte) (blob, error) {
	b, err := s.place(data)
	if err == nil && b.kept == nil {
		_, err = s.file.WriteAt(data, b.offset)
	}
	if err != nil {
		return blob{}, fmt.Errorf("cannot spill the entries that memory does not hold: %w", err)
	}
	return b, nil
}

func (s *store) place(data []byte) (_ blob, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if cap(data) <= s.room {
		s.room -= cap(data)
		return blob{kept: data, size: len(data)}, nil
	}
	if s.file == nil {
		if s.file, err = os.CreateTemp(s.folder, ".gosz-spill-"); err != nil {
			return blob{}, err
		}
		// A file without a name is gone even if the process is killed. Windows cannot remove one that is open.
		s.isNamed = os.Remove(s.file.Name()) != nil
	}
	b := blob{offset: s.end, size: len(data)}
	s.end += int64(len(data))
	return b, nil
}

// get returns a blob's bytes. If they are in the file it reads them into *buffer, which grows as needed.
func (s *store) get(b blob, buffer *[]byte) ([]byte, error) {
	if b.kept != nil {
		return b.kept, nil
	}
	data := resize(buffer, b.size)
	return data, s.copyTo(data, b)
}

func (s *store) copyTo(dst []byte, b blob) error {
	if b.kept != nil {
		copy(dst, b.kept)
		return nil
	}
	if _, err := s.file.ReadAt(dst[:b.size], b.offset); err != nil {
		return fmt.Errorf("cannot read the spilled entries: %w", err)
	}
	return nil
}

func (s *store) close() error {
	if s.file == nil {
		return nil
	}
	err := s.file.Close()
	if s.isNamed {
		err = errors.Join(err, os.Remove(s.file.Name()))
	}
	return err
}

// resize returns *buffer at the given length, with any contents.
func resize[T any](buffer *[]T, length int) []T {
	if cap(*buffer) < length {
		// The margin spares batches of nearly one size an allocation each.
		*buffer = make([]T, length+length/16)
	}
	*buffer = (*buffer)[:length]
	return *buffer
}

package cli

import (
	"errors"
	"io"
	"os"

	"golang.org/x/sys/unix"

	"github.com/gosz/gosz/internal/base/parallel"
)

// newFileWriter returns a writer that appends to a new file, which is to be synced afterwards.
func newFileWriter(file *os.File) io.Writer {
	var system unix.Statfs_t
	isInMemory := unix.Fstatfs(int(file.Fd()), &system) == nil && system.Type == unix.TMPFS_MAGIC
	return &fileWriter{file: file, isInMemory: isInMemory}
}

type fileWriter struct {
	file       *os.File
	isInMemory bool
	size       int64
}

// largeWrite is the bytes from which a write is worth more calls of the system, and the part that a core then takes.
const largeWrite = 2 << 20

func (w *fileWriter) Write(data []byte) (n int, err error) {
	isLarge := len(data) >= largeWrite
	if isLarge && w.isInMemory && w.writeMapped(data) == nil {
		n = len(data)
	} else if n, err = w.file.WriteAt(data, w.size); isLarge && !w.isInMemory {
		// The disk can then work beside the codec, and not only in the final sync, which reports any failure.
		_ = unix.SyncFileRange(int(w.file.Fd()), w.size, int64(n), unix.SYNC_FILE_RANGE_WRITE)
	}
	w.size += int64(n)
	return n, err
}

// writeMapped copies on all cores. Plain writes to one file take turns, and in memory they are the slowest step.
func (w *fileWriter) writeMapped(data []byte) error {
	// With the pages in place, a full file system cannot turn a store into a signal.
	if err := unix.Fallocate(int(w.file.Fd()), 0, w.size, int64(len(data))); err != nil {
		return err
	}
	skipped := int(w.size) % os.Getpagesize()
	pageStart := w.size - int64(skipped)
	pages, err := unix.Mmap(int(w.file.Fd()), pageStart, skipped+len(data), unix.PROT_WRITE, unix.MAP_SHARED)
	if err != nil {
		return err
	}
	err = parallel.Ranges(len(pages), largeWrite, func(first, end int) error {
		if err := unix.Madvise(pages[first:end], unix.MADV_POPULATE_WRITE); err != nil {
			return err
		}
		copy(pages[max(first, skipped):end], data[max(first-skipped, 0):])
		// Unmapping them here shares that work among the cores too. The file keeps the pages.
		return unix.Madvise(pages[first:end], unix.MADV_DONTNEED)
	})
	return errors.Join(err, unix.Munmap(pages))
}

package cli

import (
	"crypto/rand"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"sync"
	"syscall"
)

// A draft is a new file that no other user can open until it is published.
// Where the system allows, it has no name until then, so that even a killed program leaves nothing behind.
type draft struct {
	*os.File
	folder string // the private folder that holds it; empty if it has no name
}

func newDraft(parent string) (draft, error) {
	if file, err := createUnnamed(parent); err == nil {
		return draft{File: file}, nil
	}
	return newNamedDraft(parent)
}

func newNamedDraft(parent string) (draft, error) {
	folder := temporaryName(parent)
	if err := os.Mkdir(folder, 0o700); err != nil {
		return draft{}, err
	}
	file, err := os.Create(filepath.Join(folder, "draft"))
	if err != nil {
		removeTemporary(folder)
	}
	return draft{file, folder}, err
}

// openByName lets a library open the draft for itself.
func (d draft) openByName(open func(name string) error) error {
	if d.folder != "" {
		return open(d.Name())
	}
	// The name is a link under /proc. HDF5 opens the file through it, but then insists that the link's text, which is
	// like "folder/#123 (deleted)", be the path of some file. An empty one stands there for that moment.
	text, err := os.Readlink(d.Name())
	if err != nil {
		return err
	}
	placeholder, err := os.OpenFile(text, os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	temporaries.Store(text, nil)
	defer removeTemporary(text)
	return errors.Join(placeholder.Close(), open(d.Name()))
}

// publish gives the draft its path. Without replace, it fails with fs.ErrExist if a file has appeared there.
func (d draft) publish(path string, replace bool) error {
	name, link := d.Name(), linkUnnamed
	if d.folder != "" {
		link = os.Link
		// Windows cannot move a file that is open.
		if err := d.Close(); err != nil {
			return err
		}
	}
	// Unlike a rename, a link never replaces a file.
	err := link(name, path)
	if err == nil || errors.Is(err, fs.ErrExist) && !replace {
		return err
	}
	// Either a file is to be replaced, or the file system has no links. A rename needs a name to start from.
	if d.folder == "" {
		name = temporaryName(filepath.Dir(path))
		defer removeTemporary(name)
		if err := link(d.Name(), name); err != nil {
			return err
		}
	}
	return os.Rename(name, path)
}

// discard releases the draft, whether or not it was published.
func (d draft) discard() {
	_ = d.Close() // What was published has been synced, and nothing else matters.
	if d.folder != "" {
		removeTemporary(d.folder)
	}
}

// syncFolder makes the names in a folder outlast a crash.
func syncFolder(path string) error {
	folder, err := os.Open(path)
	if err == nil {
		err = errors.Join(folder.Sync(), folder.Close())
	}
	// A folder may be writable and not readable, and not every system can sync one.
	unsupported := runtime.GOOS == "windows" || errors.Is(err, syscall.EINVAL) || errors.Is(err, errors.ErrUnsupported)
	if unsupported || errors.Is(err, fs.ErrPermission) {
		return nil
	}
	return err
}

// temporaries holds the paths that must not outlast the program, for an interrupt to remove.
var temporaries sync.Map

func temporaryName(folder string) string {
	path := filepath.Join(folder, ".gosz-"+rand.Text())
	temporaries.Store(path, nil)
	return path
}

func removeTemporary(path string) {
	_ = os.RemoveAll(path) // Nothing more can be done for one that stays.
	temporaries.Delete(path)
}

func removeTemporaries() {
	for path := range temporaries.Range {
		removeTemporary(path.(string))
	}
}

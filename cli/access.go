package cli

import (
	"errors"
	"io/fs"
	"os"
)

// An access is what a file lets users other than its owner do.
type access struct {
	group, others fs.FileMode // three permission bits each
	class         groupClass
}

// A groupClass is the users to whom a file's group bits apply.
type groupClass struct {
	gid int
	acl string // the entries of a POSIX access control list, for which the group bits are only an upper limit
}

func accessOf(path string, info fs.FileInfo) access {
	mode := info.Mode().Perm()
	return access{group: mode >> 3 & 7, others: mode & 7, class: groupClassOf(path, info)}
}

// limit returns the most permission bits that a file of some class can have and let nobody in whom a keeps out.
func (a access) limit(class groupClass) fs.FileMode {
	const owner = 0o700
	switch {
	case class == a.class:
		return owner | a.group<<3 | a.others
	case a.class.acl != "":
		return owner // The list may shut out any user by name.
	}
	// A user of either of the new file's classes may be in either of the old file's.
	both := a.group & a.others
	return owner | both<<3 | both
}

// restrict sets a new file's or folder's permissions to as much of mode as all the grants allow.
func restrict(file *os.File, mode fs.FileMode, grants []access) error {
	for _, a := range grants {
		if a.group&^a.others != 0 {
			// The group keeps its access if the file can join it. Only a member may do that.
			_ = file.Chown(-1, a.class.gid)
			break
		}
	}
	info, err := file.Stat()
	if err != nil {
		return err
	}
	class := groupClassOf(file.Name(), info)
	for _, a := range grants {
		limit := a.limit(class)
		if info.IsDir() {
			limit |= limit & 0o444 >> 2 // Whoever may read the files may enter their folder.
		}
		mode &= limit
	}
	err = file.Chmod(mode | info.Mode()&fs.ModeSetgid)
	if errors.Is(err, fs.ErrPermission) || errors.Is(err, errors.ErrUnsupported) {
		return nil // The file is our own, so its file system keeps no permissions, as FAT does not.
	}
	return err
}

package cli

import (
	"bytes"
	"encoding/binary"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"
)

// setUpModes is setUp with the usual umask, and with a field that everyone may read.
func setUpModes(t *testing.T) {
	t.Helper()
	setUp(t)
	previous := syscall.Umask(0o022)
	t.Cleanup(func() { syscall.Umask(previous) })
	require.NoError(t, os.Chmod(field, 0o644))
}

func copyField(t *testing.T, path string, mode fs.FileMode) {
	t.Helper()
	require.NoError(t, os.WriteFile(path, read(t, field), 0o600))
	require.NoError(t, os.Chmod(path, mode))
}

func assertMode(t *testing.T, want fs.FileMode, paths ...string) {
	t.Helper()
	for _, path := range paths {
		info, err := os.Stat(path)
		require.NoError(t, err)
		assert.Equal(t, want.String(), info.Mode().Perm().String(), path)
	}
}

func openFile(t *testing.T, path string, flag int) *os.File {
	t.Helper()
	file, err := os.OpenFile(path, flag, 0)
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, file.Close()) })
	return file
}

// runWith returns the status and what went to standard error.
func runWith(t *testing.T, command string, stdin io.Reader, stdout io.Writer) (int, string) {
	t.Helper()
	var stderr strings.Builder
	status := run(t.Context(), strings.Fields(command), stdin, stdout, &stderr)
	return status, stderr.String()
}

const fromStdin = "compress - --shape 40x50 --type f32 --abs 1 "

func TestAnOutputIsNoMoreOpenThanItsInput(t *testing.T) {
	setUpModes(t)
	for mode, want := range map[fs.FileMode]fs.FileMode{0o666: 0o644, 0o755: 0o644, 0o640: 0o640, 0o400: 0o600} {
		copyField(t, "in.f32", mode)
		succeed(t, "compress in.f32 --abs 1 -o named")
		status, _ := runWith(t, fromStdin+"-o redirected", openFile(t, "in.f32", os.O_RDONLY), io.Discard)
		require.Zero(t, status)
		succeed(t, "decompress named -o back.npy")
		copyField(t, "replaced", 0o644)
		succeed(t, "compress in.f32 --abs 1 -f -o replaced")
		assertMode(t, want, "named", "redirected", "back.npy", "replaced")
		for _, path := range []string{"in.f32", "named", "redirected", "back.npy"} {
			require.NoError(t, os.Remove(path))
		}
	}
	pipe(t, fromStdin+"-o piped", read(t, field))
	copyField(t, "private", 0o600)
	succeed(t, "compress "+field+" --abs 1 -f -o private")
	assertMode(t, 0o600, "piped", "private")
}

func TestReportsAreNoMoreOpenThanAnyInput(t *testing.T) {
	setUpModes(t)
	const bench = "bench -c cuszp --device cpu "
	require.NoError(t, os.Mkdir("closed", 0o700))
	copyField(t, "closed/a.f32", 0o644)
	copyField(t, "z.f32", 0o600)
	succeed(t, bench+field+" --csv open.csv --plots open")
	assertMode(t, 0o644, "open.csv", "open/rate-distortion.svg")
	assertMode(t, 0o755, "open")

	succeed(t, bench+field+" z.f32 --html second.html --plots plots")
	succeed(t, bench+". --json member.json")
	succeed(t, bench+"closed --csv folder.csv")
	succeed(t, bench+field+" --baseline folder.csv --csv baseline.csv")
	assertMode(t, 0o600, "second.html", "plots/rate-distortion.pdf", "member.json", "folder.csv", "baseline.csv")
	assertMode(t, 0o700, "plots")
}

func TestGroups(t *testing.T) {
	ours, theirs := groupClass{gid: 1}, groupClass{gid: 2}
	assert.Equal(t, fs.FileMode(0o740), access{group: 4, class: ours}.limit(ours))
	assert.Equal(t, fs.FileMode(0o700), access{group: 4, class: theirs}.limit(ours))
	assert.Equal(t, fs.FileMode(0o700), access{others: 4, class: theirs}.limit(ours), "a group that is shut out")
	assert.Equal(t, fs.FileMode(0o744), access{group: 6, others: 4, class: theirs}.limit(ours))

	setUpModes(t)
	copyField(t, "a.f32", 0o640)
	copyField(t, "b.f32", 0o640)
	if os.Chown("a.f32", -1, 4242) != nil || os.Chown("b.f32", -1, 4343) != nil {
		t.Skip("only root can give a file to any group")
	}
	succeed(t, "compress a.f32 --abs 1 -o a")
	assertMode(t, 0o640, "a")
	info, err := os.Stat("a")
	require.NoError(t, err)
	assert.Equal(t, 4242, groupClassOf("a", info).gid)
	succeed(t, "bench a.f32 b.f32 -c cuszp --device cpu --csv both")
	assertMode(t, 0o600, "both")
}

func TestAccessControlLists(t *testing.T) {
	setUpModes(t)
	// The owner may write, user 4242 may read, and the owning group may do nothing. That shows as mode 0640.
	list, err := binary.Append([]byte{2, 0, 0, 0}, binary.LittleEndian, []struct {
		Tag, Permissions uint16
		ID               int32
	}{{0x01, 6, -1}, {0x02, 4, 4242}, {0x04, 0, -1}, {0x10, 4, -1}, {0x20, 0, -1}})
	require.NoError(t, err)
	copyField(t, "listed.f32", 0o600)
	if err := unix.Setxattr("listed.f32", "system.posix_acl_access", list, 0); err != nil {
		t.Skip(err)
	}
	require.NoError(t, os.Mkdir("shared", 0o755))
	require.NoError(t, unix.Setxattr("shared", "system.posix_acl_default", list, 0))
	copyField(t, "grouped.f32", 0o640)

	succeed(t, "compress listed.f32 --abs 1 -o unlisted")
	succeed(t, "compress grouped.f32 --abs 1 -o shared/grouped")
	assertMode(t, 0o600, "unlisted", "shared/grouped")
	succeed(t, "compress listed.f32 --abs 1 -o shared/listed")
	assertMode(t, 0o640, "shared/listed")
}

func TestNoInputIsReplaced(t *testing.T) {
	setUpModes(t)
	original := read(t, field)
	require.NoError(t, os.Link(field, "hard"))
	require.NoError(t, os.Symlink(field, "soft"))
	for _, path := range []string{field, "hard", "soft"} {
		status, message := runWith(t, fromStdin+"-f -o "+path, openFile(t, field, os.O_RDONLY), io.Discard)
		assert.Equal(t, 1, status)
		assert.Contains(t, message, "is also the input")
	}
	for _, command := range []string{"compress " + field + " --abs 1 -o -", "bench " + field + " --csv -"} {
		_, message := runWith(t, command, nil, openFile(t, field, os.O_WRONLY))
		assert.Contains(t, message, "standard output is also the input")
	}

	succeed(t, "cusz -z -i "+field+" -e 0.1")
	require.NoError(t, os.Link(field, field+".cuszx"))
	fail(t, "cusz -x -i "+field+".cusza --compare "+field+".cuszx", "is also the input")

	require.NoError(t, os.Mkdir("plots", 0o700))
	require.NoError(t, os.Symlink("../"+field, "plots/rate-distortion.svg"))
	fail(t, "bench "+field+" -c cuszp --device cpu -f --plots plots", "is also the input")
	assert.Equal(t, original, read(t, field))

	require.NoError(t, os.Symlink(".", "here"))
	fail(t, "bench "+field+" --csv x --json here/x", "two reports")
	fail(t, "cuszp -i "+field+" -t f32 -m plain -eb abs 1 -x x -o here/x", "both name")
}

func TestAKilledProgramLeavesNothing(t *testing.T) {
	setUp(t)
	// Lossless noise is far longer than a pipe holds, so a write of most of it returns only once the work has begun.
	noise := make([]byte, 4<<20)
	for i := range len(noise) / 4 {
		binary.LittleEndian.PutUint32(noise[4*i:], 0x3f800000|uint32(i*i*2654435761)>>9)
	}
	const compress = "compress - --shape 1048576 --type f32 -c s2 --chunk-size 64KiB"
	archive := pipe(t, compress, noise)
	unnamed, err := createUnnamed(".")
	if err != nil {
		t.Skip(err)
	}
	require.NoError(t, unnamed.Close())

	commands := map[string][]byte{compress + " -o x": noise, "decompress - -o x.npy": archive}
	if status, _ := runWith(t, "decompress - -o whole.nc", bytes.NewReader(archive), io.Discard); status == 0 {
		commands["decompress - -o x.nc"] = archive
	}
	before, err := filepath.Glob("*")
	require.NoError(t, err)
	for command, input := range commands {
		cmd := program(t, command)
		stdin, err := cmd.StdinPipe()
		require.NoError(t, err)
		require.NoError(t, cmd.Start())
		_, err = stdin.Write(input[:len(input)-1000])
		require.NoError(t, err)
		require.NoError(t, cmd.Process.Kill())
		require.Error(t, cmd.Wait())
		after, err := filepath.Glob("*")
		require.NoError(t, err)
		assert.Equal(t, before, after, command)
	}
}

func TestANamedDraft(t *testing.T) {
	setUpModes(t)
	publish := func(path string, replace bool) error {
		d, err := newNamedDraft(".")
		require.NoError(t, err)
		defer d.discard()
		assertMode(t, 0o700, d.folder)
		_, err = d.WriteString(path)
		require.NoError(t, err)
		return d.publish(path, replace)
	}
	require.NoError(t, publish("new", false))
	require.ErrorIs(t, publish(field, false), fs.ErrExist)
	require.NoError(t, publish(field, true))
	files, err := filepath.Glob("*")
	require.NoError(t, err)
	require.Equal(t, []string{"new", field}, files)
	for _, path := range files {
		assert.Equal(t, path, string(read(t, path)))
	}
}

func TestAFieldTooLargeForMemory(t *testing.T) {
	setUp(t)
	require.NoError(t, os.WriteFile("huge.f32", read(t, field), 0o600))
	if err := os.Truncate("huge.f32", 1<<41); err != nil {
		t.Skip(err)
	}
	fail(t, "bench "+field+" huge.f32 --csv x", "field huge is too large for memory")
}

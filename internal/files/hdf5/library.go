// Package hdf5 reads HDF5 files as h5py does, and copies them with their datasets stored anew.
// It calls libhdf5 1.10.5 or later, which it loads at run time.
package hdf5

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/gosz/gosz/internal/base/dynlib"
	"github.com/gosz/gosz/internal/files/netcdf"
)

// ErrNoLibrary means that libhdf5 cannot be loaded.
var ErrNoLibrary = errors.New("HDF5 and NetCDF-4 files need libhdf5")

// An id is a hid_t, which has 64 bits since release 1.10.
type id = int

// Values from the library's headers.
const (
	defaults id = 0 // H5P_DEFAULT, and H5E_DEFAULT

	readOnly       = 0  // H5F_ACC_RDONLY
	truncate       = 2  // H5F_ACC_TRUNC
	byCreation     = 1  // H5_INDEX_CRT_ORDER
	byName         = 0  // H5_INDEX_NAME
	increasing     = 0  // H5_ITER_INC
	asStored       = 2  // H5_ITER_NATIVE
	innermostFirst = 0  // H5E_WALK_UPWARD
	selectOnly     = 0  // H5S_SELECT_SET
	objectRef      = 0  // H5R_OBJECT
	regionRef      = 1  // H5R_DATASET_REGION
	hardLink       = 0  // H5L_TYPE_HARD
	externalLink   = 64 // H5L_TYPE_EXTERNAL
	softLink       = 1  // H5L_TYPE_SOFT
	groupKind      = 2  // H5I_GROUP
	typeKind       = 3  // H5I_DATATYPE
	datasetKind    = 5  // H5I_DATASET
	nullSpace      = 2  // H5S_NULL
	compact        = 0  // H5D_COMPACT
	chunked        = 2  // H5D_CHUNKED
	virtual        = 3  // H5D_VIRTUAL
	neverFill      = 1  // H5D_FILL_TIME_NEVER
	undefinedFill  = 0  // H5D_FILL_VALUE_UNDEFINED
	userDefined    = 2  // H5D_FILL_VALUE_USER_DEFINED
	unlimited      = -1
)

var search = dynlib.Search{
	Variable: "GOSZ_LIBHDF5",
	Stems:    []string{"libhdf5_serial", "libhdf5"}, // The first is Debian's.
	Versions: []int{320, 310, 200, 103},
	Wheels:   []string{"h5py"},
}

var library = sync.OnceValues(func() (*dynlib.Library, error) {
	loaded, err := load()
	if err != nil {
		return nil, fmt.Errorf("%w (%w): install h5py (pip), libhdf5-dev (Debian) or "+
			"hdf5 (Fedora, Homebrew, conda-forge), or set GOSZ_LIBHDF5 to its path", ErrNoLibrary, err)
	}
	return loaded, nil
})

// load takes the libhdf5 that libnetcdf uses, unless another is asked for. The handle of libnetcdf finds its symbols.
func load() (*dynlib.Library, error) {
	if os.Getenv(search.Variable) == "" {
		if withNetCDF, err := netcdf.Library(); err == nil && openFunction(withNetCDF) != 0 {
			return withNetCDF, start(withNetCDF)
		}
	}
	// This comes first, since libnetcdf may bring older releases of the libraries that it needs.
	loaded, err := search.Load()
	if err != nil {
		return nil, err
	}
	// A filter that is registered with one libhdf5 is unknown to another.
	if withNetCDF, err := netcdf.Library(); err == nil && openFunction(withNetCDF) != openFunction(loaded) {
		_ = start(withNetCDF) // Whatever is wrong with it, libnetcdf still reads what needs no filter of ours.
	}
	return loaded, start(loaded)
}

// openFunction returns the address of H5open, which tells one libhdf5 from another, or zero if there is none.
func openFunction(loaded *dynlib.Library) (address uintptr) {
	dynlib.OnThread(func() { address, _ = loaded.Symbol("H5open") })
	return address
}

func start(loaded *dynlib.Library) error {
	s := session{library: loaded}
	dynlib.OnThread(s.start)
	return s.err
}

// oldestRelease is the first that lists a dataset's chunks.
var oldestRelease = []int32{1, 10, 5}

func (s *session) start() {
	var major, minor, release int32
	s.call("H5get_libversion", dynlib.To(&major), dynlib.To(&minor), dynlib.To(&release))
	if slices.Compare([]int32{major, minor, release}, oldestRelease) < 0 {
		s.fail(fmt.Errorf("release %d.%d.%d is older than 1.10.5", major, minor, release))
	}
	s.call("H5open")
	s.call("H5Eset_auto2", defaults, 0, 0) // Otherwise the library prints each failure.
	s.register(lzfFilter, lzfName, unfilterLZF)
	s.register(GoszFilter, goszName, decodeGosz)
}

// A session makes calls until one fails. The later ones then do nothing, and return zero.
// At its end, it closes what it opened.
type session struct {
	library *dynlib.Library
	opened  []id
	err     error
}

// run calls f on the library's thread, and returns the first failure.
func run(f func(s *session)) error {
	loaded, err := library()
	if err != nil {
		return err
	}
	outer := session{library: loaded}
	dynlib.OnThread(func() { err = outer.try(f) })
	return err
}

// try calls f in a session of its own, whose failure does not end this one.
func (s *session) try(f func(s *session)) error {
	inner := session{library: s.library}
	f(&inner)
	for _, object := range slices.Backward(inner.opened) {
		inner.release(object)
	}
	return inner.err
}

// release closes an object of any kind, even after a failure.
func (s *session) release(object id) {
	_, err := s.library.Call("H5Idec_ref", object)
	s.fail(err)
}

func (s *session) fail(err error) { s.err = cmp.Or(s.err, err) }

// call is for a function that returns a C int, which is negative on failure.
func (s *session) call(name string, args ...any) int {
	return s.check(name, int(int32(s.word(name, args...))))
}

// count is for one that returns a signed size.
func (s *session) count(name string, args ...any) int {
	return s.check(name, int(s.word(name, args...)))
}

// open is for one that returns an object, which lasts to the session's end.
func (s *session) open(name string, args ...any) id {
	object := s.count(name, args...)
	if s.err == nil {
		s.opened = append(s.opened, object)
	}
	return object
}

// text is for one whose last arguments are a buffer and its size, and that returns the length of its text.
func (s *session) text(name string, args ...any) string {
	text := make([]byte, 1+s.count(name, slices.Concat(args, []any{0, 0})...))
	s.count(name, slices.Concat(args, []any{dynlib.First(text), len(text)})...)
	return dynlib.Text(&text[0])
}

func (s *session) word(name string, args ...any) uintptr {
	if s.err != nil {
		return 0
	}
	result, err := s.library.Call(name, args...)
	s.fail(err)
	return result
}

func (s *session) check(name string, result int) int {
	if result < 0 {
		s.fail(fmt.Errorf("%s (%s)", s.reason(), name))
		return 0
	}
	return result
}

// predefined returns one of the library's own types or classes, which its headers read from a variable.
func (s *session) predefined(name string) id {
	address, err := s.library.Symbol(name + "_g")
	if err != nil {
		s.fail(err)
		return 0
	}
	return *dynlib.Recast[*id](address)
}

// collected is where callbacks leave their results. Only the library's thread uses it.
var collected []string

// collect makes a call that takes a callback, and returns what that left.
func collect(call func()) []string {
	collected = nil
	call()
	return collected
}

// An errorRecord is an H5E_error2_t.
type errorRecord struct {
	_    [3]id    // the class, and the major and minor numbers
	_    uint32   // the line
	_    [2]*byte // the function and the file
	text *byte
}

var collectError = sync.OnceValue(func() uintptr {
	return dynlib.Callback(func(_ uintptr, record *errorRecord, _ uintptr) uintptr {
		collected = append(collected, dynlib.Text(record.text))
		return 0
	})
})

var systemError = regexp.MustCompile(`^([^:,]*).*error message = '([^']*)'`)

// reason returns the most telling line of the library's stack of errors.
func (s *session) reason() string {
	if err := filterFailure; err != nil {
		filterFailure = nil
		return err.Error()
	}
	stack := collect(func() { s.word("H5Ewalk2", defaults, innermostFirst, collectError(), 0) })
	for _, line := range stack {
		// The lines below this one tell only of the search for a plugin.
		if strings.Contains(line, "required filter") {
			return line + ": set HDF5_PLUGIN_PATH to the folder of its plugin"
		}
	}
	if len(stack) == 0 {
		return "the library gives no reason"
	}
	reason := strings.Join(strings.Fields(stack[0]), " ")
	// The library buries the system's word, such as that the disk is full, among addresses and offsets.
	if match := systemError.FindStringSubmatch(reason); match != nil {
		return match[1] + ": " + match[2]
	}
	if strings.Contains(reason, "version") {
		reason += ": it may need a newer libhdf5, whose path goes in GOSZ_LIBHDF5"
	}
	return reason
}

package hdf5

import (
	"bytes"
	"fmt"
	"sync"

	"github.com/gosz/gosz/internal/base/dynlib"
	"github.com/gosz/gosz/internal/files/cdm"
)

// A node is one link of a file.
type node struct {
	link    string
	kind    int    // of the object, if this is the first hard link to it
	sameAs  string // that first link, if this is a later one
	dataset *Dataset

	// A soft link has a target, and an external one a file too.
	target, targetFile string
}

// The callback puts the kind of link, as one byte, before its name.
var collectMember = sync.OnceValue(func() uintptr {
	return dynlib.Callback(func(_ uintptr, name *byte, kind *int32, _ uintptr) uintptr {
		collected = append(collected, string([]byte{byte(*kind)})+dynlib.Text(name))
		return 0
	})
})

// either returns the name that this release of the library has for a function.
func (s *session) either(newer, older string) string {
	if _, err := s.library.Symbol(newer); err != nil {
		return older
	}
	return newer
}

// propertiesOf returns those that a group, a dataset or a named type was created with.
func (s *session) propertiesOf(object id) id {
	getters := map[int]string{
		groupKind: "H5Gget_create_plist", datasetKind: "H5Dget_create_plist", typeKind: "H5Tget_create_plist",
	}
	return s.open(getters[s.call("H5Iget_type", object)], object)
}

// order returns the index that lists a group's links or an object's attributes in the order that readers show them.
func (s *session) order(getter string, properties id) int {
	var tracked int32
	s.call(getter, properties, dynlib.To(&tracked))
	if tracked != 0 {
		return byCreation
	}
	return byName
}

// address returns an object reference, which is the same for all hard links to one object.
func (s *session) address(file id, link string) (address uint64) {
	s.call("H5Rcreate", dynlib.To(&address), file, link, objectRef, -1)
	return address
}

// Datasets returns each dataset that the file itself holds, once, in the order that readers show them.
func (f *File) Datasets() (datasets []*Dataset, err error) {
	f.nodes, f.firstLinks = nil, map[uint64]string{}
	err = run(func(s *session) {
		f.format = s.superblockFormat(f.id)
		f.addObject(s, cdm.Root)
		f.nameDatasets(s)
	})
	for _, n := range f.nodes {
		if n.dataset != nil && n.dataset.Variable.Path != "" {
			datasets = append(datasets, n.dataset)
		}
	}
	return datasets, err
}

// nameDatasets gives each dataset the variable that describes it. One that only stands for a dimension has none.
func (f *File) nameDatasets(s *session) {
	datasets := map[string]*Dataset{}
	for _, n := range f.nodes {
		datasets[n.link] = n.dataset
	}
	for _, v := range f.contents.Variables {
		// Behind an external link, an address is one of another file.
		link := f.linkOf[v.Path]
		if s.linkInfo(f.id, link).kind != hardLink {
			continue
		}
		switch d := datasets[f.firstLinks[s.address(f.id, link)]]; {
		case d == nil:
		case d.Variable.Path == "":
			d.Variable = v
		default:
			d.Aliases = append(d.Aliases, v.Path)
		}
	}
}

// A linkInfo has room for the H5L_info_t of any release.
type linkInfo struct {
	kind         int32
	_            [3]int32 // its place in the order of creation
	characterSet int32
	_            [11]int32
}

func (s *session) linkInfo(file id, link string) (info linkInfo) {
	s.call(s.either("H5Lget_info2", "H5Lget_info"), file, link, dynlib.To(&info), defaults)
	return info
}

// join returns the path of a group's member. To HDF5, ".." is a name like any other, which [path.Join] would resolve.
func join(group, name string) string {
	if group == cdm.Root {
		return name
	}
	return group + "/" + name
}

func (f *File) addObject(s *session, link string) {
	address := s.address(f.id, link)
	if first, ok := f.firstLinks[address]; ok {
		f.nodes = append(f.nodes, node{link: link, sameAs: first})
		return
	}
	f.firstLinks[address] = link
	n := node{link: link}
	var members []string
	err := s.try(func(s *session) {
		object := s.open("H5Oopen", f.id, link, defaults)
		f.format = max(f.format, s.headerFormat(object))
		switch n.kind = s.call("H5Iget_type", object); n.kind {
		case datasetKind:
			n.dataset = &Dataset{file: f, link: link}
			n.dataset.describe(s, object)
		case groupKind:
			order := s.order("H5Pget_link_creation_order", s.open("H5Gget_create_plist", object))
			iterate := s.either("H5Literate2", "H5Literate")
			members = collect(func() { s.call(iterate, object, order, increasing, 0, collectMember(), 0) })
		}
	})
	if err != nil {
		s.fail(fmt.Errorf("%s: %w", link, err))
	}
	f.nodes = append(f.nodes, n)
	for _, member := range members {
		if s.err == nil {
			f.addLink(s, join(link, member[1:]), member[0])
		}
	}
}

func (f *File) addLink(s *session, link string, kind byte) {
	if kind == hardLink {
		f.addObject(s, link)
		return
	}
	n := node{link: link}
	n.targetFile, n.target = s.linkValue(f.id, link, kind)
	f.nodes = append(f.nodes, n)
}

// linkValue returns where a link leads that is not a hard one. The file is empty for a soft link.
func (s *session) linkValue(in id, link string, kind byte) (file, target string) {
	const longest = 1 << 16
	value := make([]byte, longest+2)
	s.call("H5Lget_val", in, link, dynlib.First(value), longest, defaults)
	switch kind {
	case softLink:
		return "", dynlib.Text(&value[0])
	case externalLink: // a byte of flags, and then two C strings
		file, rest, _ := bytes.Cut(value[1:], []byte{0})
		return string(file), dynlib.Text(&rest[0])
	}
	s.fail(fmt.Errorf("%s is a user-defined link, which gosz cannot follow", link))
	return "", ""
}

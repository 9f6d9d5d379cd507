# For conda-forge. From a clone: rattler-build build -r recipe -m recipe/local.yaml -c conda-forge
schema_version: 1

package:
  name: gosz
  version: "2.0.0"

# A feedstock gives the url and the sha256 of a release's source here.
source:
  path: ..

build:
  number: 0
  skip: match(python, "<3.11")
  script:
    # go-licenses does not know FreeType's choice of two licences. gosz takes the FreeType License.
    - go-licenses save ./cmd/gosz --ignore github.com/gosz/gosz --ignore github.com/golang/freetype --save_path licenses
    - python -c "import shutil, subprocess as s; shutil.copy(s.getoutput('go list -m -f {{.Dir}} github.com/golang/freetype') + '/licenses/ftl.txt', 'licenses')"
    - python -m pip install . --no-deps --no-build-isolation -vv

requirements:
  build:
    - ${{ compiler('go-cgo') }} >=1.26
    - go-licenses
    - if: win
      then:
        - ${{ compiler('m2w64_c') }}
        - ${{ stdlib('m2w64_c') }}
      else:
        - ${{ compiler('c') }}
        - ${{ stdlib('c') }}
  host:
    - python
    - pip
    - hatchling
  run:
    - python
    - numpy >=1.26
    # The command loads these when it first needs them, so it takes any build.
    - libnetcdf
    - hdf5 >=1.10.5

tests:
  - python:
      imports:
        - gosz
        - gosz.hdf5
  - script:
      - gosz bench --codecs lpc --device cpu

about:
  homepage: https://github.com/gosz/gosz
  summary: Error-bounded lossy compression of scientific arrays, on the GPU or the CPU
  license: BSD-3-Clause
  license_file:
    - LICENSE
    - licenses/

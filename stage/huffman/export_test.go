package huffman

const MaxLength = maxLength

var NewBook, ReadBook = newBook, readBook

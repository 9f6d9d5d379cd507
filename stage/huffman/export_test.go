package huffman

const MaxLength = maxLength

var NewBook = newBook

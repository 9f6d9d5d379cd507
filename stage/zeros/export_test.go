package zeros

var Append = appendKept

package benthosjms;

/** What precedes a typed value, in the order of the constants in protocol.go. */
enum Type {
    NULL, BOOLEAN, BYTE, SHORT, INT, LONG, FLOAT, DOUBLE, CHAR, STRING, BYTES, LIST, MAP, END
}

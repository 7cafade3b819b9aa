package benthosjms.javax.jms;

/** The kinds of message, in the order of the Go type message.BodyType. */
enum Body {
    NONE, OBJECT, MAP, BYTES, STREAM, TEXT
}

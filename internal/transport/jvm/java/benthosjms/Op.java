package benthosjms;

/** What a request asks for, in the order of the constants in protocol.go. */
public enum Op {
    GREETING, CONNECT, OPEN, CLOSE, SUBSCRIBE, UNSUBSCRIBE, PULL, BUILD, SEND, COMMIT, ROLLBACK, TEMPORARY, PING, LOOK_UP, DETACH, WITNESS
}

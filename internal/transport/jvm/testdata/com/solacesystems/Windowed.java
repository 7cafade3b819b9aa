package com.solacesystems;

/** A fake factory with the property that bounds Solace's prefetch, as an administrator may have left it. */
public class Windowed extends fake.Factory {
    private Integer window;
    private boolean readOnly;

    public void setAdministered(String how) {
        window = how.equals("chosen") ? Integer.valueOf(200) : null;
        readOnly = how.equals("read-only");
    }

    public Integer getReceiveADWindowSize() { return window; }

    public void setReceiveADWindowSize(Integer value) {
        if (readOnly) {
            throw new IllegalStateException("read-only");
        }
        window = value;
    }

    @Override
    public javax.jms.Connection createConnection(String user, String password) throws javax.jms.JMSException {
        System.err.println("the window is " + window);
        return super.createConnection(user, password);
    }
}

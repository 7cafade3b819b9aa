package jvm

const helperSourceHash = ""
const helperArchive = ``

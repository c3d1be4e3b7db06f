//go:build !amd64 || purego

package vec

var useAVX2 = false

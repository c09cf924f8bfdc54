//! Making one clip's keyframes from another's: binding to other skeletons, cutting, mirroring and reducing.

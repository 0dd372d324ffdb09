exact: {equals: reference, normalize: squad}
